#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "simulation/history.hpp"
#include "simulation/scenario.hpp"

namespace cachestore::simulation {

enum class Promise : std::uint8_t {
  one_load,
  invalidation_wins,
  bounded_staleness,
  /// Calls end, with the right key's and version's value or their own store's exception, and counters count.
  sanity,
};

struct Violation {
  Promise promise;
  std::string account;
};

/// How often each promise was at stake with nothing to excuse a breach. A checker that excuses all would show zeros.
struct Coverage {
  std::size_t calls = 0;
  std::size_t shared_loads = 0;        ///< An undisturbed fetch overlapped another's load, and did not load too.
  std::size_t after_invalidation = 0;  ///< An answer was bound by an invalidation of an earlier value.
  std::size_t stale_answers = 0;       ///< An answer came after expiry, within its window.
};

std::optional<Violation> check(const Scenario& scenario, const History& history, Coverage& coverage);

}  // namespace cachestore::simulation
