#pragma once

// A schedule is a few stores on one server, each with a few callers. One seed chooses the scenario, the calls, the
// order of all steps, the moves of the clock and the faults, so it replays exactly.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "simulation/checker.hpp"
#include "simulation/fiber.hpp"

namespace cachestore::simulation {

class Simulation {
 public:
  explicit Simulation(Mutation mutation = Mutation::none) : mutation_(mutation) {}

  /// Runs one schedule and checks its history.
  std::optional<Violation> run(std::uint64_t seed) { return run(seed, nullptr); }

  /// Runs it again, and tells each event and the verdict.
  std::string story_of(std::uint64_t seed);

  /// Of all runs so far.
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }

 private:
  std::optional<Violation> run(std::uint64_t seed, std::string* story);

  Mutation mutation_;
  Coverage coverage_;
  std::deque<Fiber> fibers_;
};

}  // namespace cachestore::simulation
