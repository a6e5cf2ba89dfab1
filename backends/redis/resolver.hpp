#pragma once

#include <sys/socket.h>

#include <vector>

#include <cachestore/config.hpp>

#include "redis/patience.hpp"

namespace cachestore::detail::redis {

struct Address {
  sockaddr_storage storage{};
  socklen_t size{};
};

/// The endpoint's addresses, at least one. A name is looked up afresh each time, so that a failover by DNS is
/// followed; while the name service is slow or failing, its last answer serves. Throws `LinkError`.
std::vector<Address> resolve(const Endpoint& endpoint, Patience patience);

}  // namespace cachestore::detail::redis
