#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "soak/supervisor.hpp"

int main(int argc, char** argv) {
  cachestore::soak::Plan plan;
  std::vector<std::string> servers{"redis", "memcached"};
  CLI::App app("Runs processes and threads on a real server under faults, and checks the promises on every call.");
  app.option_defaults()->always_capture_default();
  app.add_option("--server", servers, "Each is soaked in turn")
      ->transform(CLI::IsMember({"redis", "memcached"}, CLI::ignore_case));
  app.add_option("--seconds", plan.seconds, "For each server")->check(CLI::Range(1, 86'400));
  app.add_flag("--local", plan.local_tier, "Turn the local tier on");
  app.add_option("--processes", plan.processes)->check(CLI::Range(2, 64));
  app.add_option("--threads", plan.threads, "In each process")->check(CLI::Range(1, 256));
  app.add_option("--seed", plan.seed, "Chooses the faults and the calls");
  CLI11_PARSE(app, argc, argv);

  bool passed = true;
  try {
    for (const std::string& server : servers) {
      plan.server = server;
      passed = cachestore::soak::supervise(plan) && passed;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "soak: {}\n", error.what());
    return 2;
  }
  fmt::print("{}\n", passed ? "passed" : "FAILED");
  return passed ? 0 : 1;
}
