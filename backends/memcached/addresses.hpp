#pragma once

#include <vector>

#include <cachestore/config.hpp>
#include <cachestore/time.hpp>

namespace cachestore::detail::memcached {

/// The endpoint with its host name replaced by each of its addresses, since libmemcached would look the name up
/// without any timeout. At least one; throws `LinkError`.
std::vector<Endpoint> addresses_of(const Endpoint& endpoint, Deadline deadline);

}  // namespace cachestore::detail::memcached
