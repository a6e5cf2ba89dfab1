#pragma once

#include <cstdint>
#include <string>

#include "soak/ledger.hpp"

namespace cachestore::soak {

struct Workload {
  std::string url;
  bool local_tier;
  int threads;
  std::uint32_t seed;
};

/// One process's share: paced random calls on one store, each checked against the ledger, until that says to stop.
void work(const Workload& workload, Ledger& ledger);

}  // namespace cachestore::soak
