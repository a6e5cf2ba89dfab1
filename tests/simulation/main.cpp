#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "simulation/simulation.hpp"

int main(int argc, char** argv) {
  std::uint64_t first = 1;
  std::uint64_t schedules = 10'000;
  bool tell = false;
  bool keep_going = false;
  CLI::App app("Runs seeded schedules of the store's policy, and checks promises 1 to 3 on each history.");
  app.add_option("--seed", first, "The first seed")->capture_default_str();
  app.add_option("--schedules", schedules, "How many seeds to run")->capture_default_str();
  app.add_flag("--tell", tell, "Print the first seed's history, and run no other");
  app.add_flag("--keep-going", keep_going, "List every failing seed instead of telling the first");
  CLI11_PARSE(app, argc, argv);

  cachestore::simulation::Simulation simulation;
  if (tell) {
    fmt::print("{}", simulation.story_of(first));
    return simulation.run(first) ? 1 : 0;
  }
  std::uint64_t failures = 0;
  for (std::uint64_t seed = first; seed != first + schedules; ++seed) {
    const auto violation = simulation.run(seed);
    if (!violation) continue;
    ++failures;
    if (!keep_going) {
      fmt::print("{}", simulation.story_of(seed));
      return 1;
    }
    fmt::print("seed {}: {}\n", seed, violation->account);
  }
  const auto& coverage = simulation.coverage();
  fmt::print(
      "{} schedules from seed {}, {} failed: {} calls, {} shared loads, {} answers after an invalidation, {} stale "
      "answers\n",
      schedules, first, failures, coverage.calls, coverage.shared_loads, coverage.after_invalidation,
      coverage.stale_answers);
  return failures == 0 ? 0 : 1;
}
