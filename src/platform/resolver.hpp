#pragma once

#include <sys/socket.h>

#include <atomic>
#include <string>
#include <vector>

#include <cachestore/config.hpp>
#include <cachestore/time.hpp>

namespace cachestore::detail {

struct Address {
  sockaddr_storage storage{};
  socklen_t size{};
};

struct Resolution {
  std::vector<Address> addresses{};
  std::string error{};  ///< Why there are none.
};

/// The endpoint's addresses, by the deadline or until `cancelled` is set. A name is looked up afresh each time, so
/// that a failover by DNS is followed; while the name service is slow or failing, its last answer serves.
Resolution resolve(const Endpoint& endpoint, Deadline deadline, const std::atomic<bool>* cancelled = nullptr);

}  // namespace cachestore::detail
