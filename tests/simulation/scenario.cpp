#include "simulation/scenario.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>

namespace cachestore::simulation {

Scenario::Scenario(Dice& dice)
    : in_process(dice.percent(12)),
      traits{.in_process = in_process,
             .ordered = in_process || dice.percent(50),
             .lists_keys = in_process || dice.percent(70),
             .increments = !in_process && dice.percent(50)},
      tier(in_process ? Tier::off : dice.one_of({Tier::off, Tier::off, Tier::notices, Tier::local_ttl})),
      stores(in_process ? 1 : dice.one_of({1, 2, 2, 3})),
      callers(stores == 1 ? 4 : dice.one_of({1, 2, 2, 3})),
      calls(dice.one_of({2, 3, 4, 6})),
      keys(dice.one_of({1, 1, 2, 3})),
      raw(dice.percent(15)),
      small_backlog(dice.percent(20)),
      race_condition_ttl(dice.one_of({0, 6, 12})),
      stale_if_error(dice.one_of({0, 30})),
      jitter(dice.one_of({0, 0, 0, 3})),
      wait_timeout(dice.one_of({15, 100, 100, 100})),
      changes(dice.one_of({0, 15, 30, 55})),
      counting(dice.one_of({0, 0, 0, 0, 0, 5, 5, 70})),
      odd_blocks(dice.one_of({0, 10, 40})),
      tagged(raw ? 0 : dice.one_of({0, 0, 50, 100})),
      versioned(raw ? 0 : dice.one_of({0, 0, 0, 60})),
      scoped(in_process ? 0 : dice.one_of({0, 0, 60})),
      faults(dice.one_of({0, 0, 0, 3, 10, 20})),
      havoc(dice.one_of({0, 0, 1, 4})),
      ticks(dice.one_of({0, 2, 10})) {
  traits.watches = tier == Tier::notices;
}

std::string Scenario::describe() const {
  constexpr std::array tiers{"off", "with notices", "with local_ttl"};
  return fmt::format(
      "{} stores of {} callers; {} backend; local tier {}; raw {}; small backlog {}; lock_ttl {}; wait_timeout {}; "
      "jitter {}",
      stores, callers,
      in_process       ? "memory"
      : traits.ordered ? "ordered"
                       : "unordered",
      tiers.at(static_cast<std::size_t>(tier)), raw, small_backlog, lock_ttl, wait_timeout, jitter);
}

}  // namespace cachestore::simulation
