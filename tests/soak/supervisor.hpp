#pragma once

#include <cstdint>
#include <string>

namespace cachestore::soak {

struct Plan {
  std::string server;
  int seconds = 600;
  bool local_tier = false;
  int processes = 4;
  int threads = 16;
  std::uint32_t seed = 1;
};

/// Starts a server and workers, injects a fault every few seconds, and prints what happened. True when all held.
bool supervise(const Plan& plan);

}  // namespace cachestore::soak
