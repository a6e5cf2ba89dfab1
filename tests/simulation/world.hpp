#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <cachestore/clock.hpp>

#include "simulation/history.hpp"
#include "simulation/scenario.hpp"
#include "simulation/simulator.hpp"

namespace cachestore::simulation {

inline constexpr std::string_view name_space = "sim";
/// The stores' clocks at the start.
inline constexpr Instant dawn{std::chrono::years(50)};

inline std::string key_name(int key) { return {'k', static_cast<char>('0' + key)}; }
inline std::string tag_name(int tag) { return {'t', static_cast<char>('0' + tag)}; }

/// The keys that a name on the server bears on.
inline Set keys_under(std::string_view name) {
  if (name.starts_with(name_space)) name.remove_prefix(name_space.size() + 1);
  return name.starts_with('k') ? only(name[1] - '0') : everything;
}

class SimulatedClock final : public Clock {
 public:
  explicit SimulatedClock(const Simulator& simulator, Millis lag = Millis(0)) : simulator_(simulator), lag_(lag) {}
  [[nodiscard]] std::chrono::system_clock::time_point now() const override { return dawn + simulator_.time() - lag_; }

 private:
  const Simulator& simulator_;
  Millis lag_;
};

/// What the parts of one schedule share.
struct World {
  World(std::uint64_t seed, Mutation planted, bool traced, std::deque<Fiber>& fibers)
      : dice(seed), scenario(dice), mutation(planted), simulator(dice, fibers), tracing(traced) {}

  Step step() {
    before_step();
    return bare_step();
  }

  Step bare_step() {
    history.times.push_back(simulator.time());
    return history.times.size() - 1;
  }

  /// The running actor's call, or null.
  Call*& current_call() { return calls[simulator.caller()]; }

  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    if (!tracing) return;
    trace += fmt::format("{:>6} ms  {}\n", simulator.time().count(), fmt::format(format, std::forward<Args>(args)...));
  }

  Dice dice;
  const Scenario scenario;
  const Mutation mutation;
  Simulator simulator;
  History history;
  std::map<const void*, Call*> calls;
  std::function<void()> before_step = [] {};
  const bool tracing;
  std::string trace;
  /// What went wrong that the history cannot hold.
  std::string surprise;
};

}  // namespace cachestore::simulation
