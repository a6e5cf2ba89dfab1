#include "simulation/simulation.hpp"

#include "support/catch.hpp"

using namespace cachestore::simulation;

namespace {

bool breaks(Mutation mutation, Promise promise) {
  Simulation simulation(mutation);
  for (std::uint64_t seed = 1; seed <= 5000; ++seed) {
    const auto violation = simulation.run(seed);
    if (violation && violation->promise == promise) return true;
  }
  return false;
}

}  // namespace

TEST_CASE("seeded schedules keep promises 1 to 3") {
  Simulation simulation;
  for (std::uint64_t seed = 1; seed <= 1500; ++seed) {
    if (simulation.run(seed)) FAIL(simulation.story_of(seed));
  }
  const Coverage& coverage = simulation.coverage();
  CHECK(coverage.shared_loads > 100);
  CHECK(coverage.after_invalidation > 100);
  CHECK(coverage.stale_answers > 100);
}

TEST_CASE("a seed replays exactly, whatever ran before") {
  Simulation used;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    const std::string story = used.story_of(seed);
    REQUIRE(story.find("#0 on store") != std::string::npos);
    REQUIRE(Simulation().story_of(seed) == story);
  }
}

TEST_CASE("the checker catches a backend that ignores write conditions") {
  CHECK(breaks(Mutation::ignores_conditions, Promise::one_load));
  CHECK(breaks(Mutation::ignores_conditions, Promise::invalidation_wins));
  CHECK(breaks(Mutation::ignores_conditions, Promise::sanity));
}

TEST_CASE("the checker catches a second load") { CHECK(breaks(Mutation::ignores_absence, Promise::one_load)); }

TEST_CASE("the checker catches a load that undoes an invalidation") {
  CHECK(breaks(Mutation::ignores_tokens, Promise::invalidation_wins));
}

TEST_CASE("the checker catches a local tier that is not told of changes") {
  CHECK(breaks(Mutation::loses_notices, Promise::invalidation_wins));
}

TEST_CASE("the checker catches a clock that is one millisecond behind") {
  CHECK(breaks(Mutation::slow_clock, Promise::bounded_staleness));
}
