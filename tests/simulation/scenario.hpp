#pragma once

#include <cstdint>
#include <string>

#include <cachestore/backend.hpp>

#include "simulation/dice.hpp"

namespace cachestore::simulation {

/// A fault planted on purpose, to show that the checker sees it.
enum class Mutation : std::uint8_t {
  none,
  ignores_conditions,
  ignores_absence,  ///< Only `Condition::absent`, on which the claim of a cold key rests.
  ignores_tokens,   ///< Only `Condition::ends_with`, on which publication rests.
  loses_notices,
  slow_clock,  ///< The first store's is behind the others'.
};

enum class Tier : std::uint8_t { off, notices, local_ttl };

/// What stays fixed through one schedule. Each kind of trouble is absent from many, since it excuses extra loads.
struct Scenario {
  static constexpr Millis lock_ttl{20};
  static constexpr Millis timeout{50};
  static constexpr Millis local_ttl{15};
  static constexpr int tag_count = 2;

  explicit Scenario(Dice& dice);
  [[nodiscard]] std::string describe() const;

  /// One memory store, whose hits and plain misses go straight to the server's table.
  bool in_process;
  Backend::Traits traits;
  Tier tier;
  int stores;
  int callers;  ///< In each store.
  int calls;    ///< By each caller.
  int keys;
  bool raw;
  bool small_backlog;
  Millis race_condition_ttl;
  Millis stale_if_error;
  Millis jitter;
  Millis wait_timeout;

  // Percentages.
  int changes;
  int counting;
  int odd_blocks;
  int tagged;
  int versioned;
  int scoped;
  int faults;
  int havoc;
  int ticks;
};

}  // namespace cachestore::simulation
