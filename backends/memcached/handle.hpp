#pragma once

#include <libmemcached/memcached.h>

#include <memory>

#include <cachestore/config.hpp>

namespace cachestore::detail::memcached {

struct FreeHandle {
  void operator()(memcached_st* handle) const;
};

using Handle = std::unique_ptr<memcached_st, FreeHandle>;

Handle make_handle();

/// Does not connect.
void add_server(memcached_st& handle, const Endpoint& server);

}  // namespace cachestore::detail::memcached
