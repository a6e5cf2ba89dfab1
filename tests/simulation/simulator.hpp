#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>

#include "platform/scheduler.hpp"
#include "simulation/dice.hpp"
#include "simulation/fiber.hpp"

namespace cachestore::simulation {

/// Runs actors and tasks one at a time, in an order that the dice choose, and owns the time.
class Simulator final : public detail::Scheduler {
 public:
  /// Fibers are dear to make, so they are borrowed.
  Simulator(Dice& dice, std::deque<Fiber>& fibers) : dice_(dice), fibers_(fibers) {}

  void spawn(std::function<void()> body);
  /// Runs a task that does not wait: mostly soon, and now and then after much else has happened.
  void later(std::function<void()> task);
  /// Runs the next task or actor, moving the time if none is ready. False when none is left.
  bool turn();

  /// Since the start.
  [[nodiscard]] Millis time() const { return time_; }
  void advance(Millis step) { time_ += step; }

  /// For an actor: lets others run, as `later` does.
  void pause();
  void sleep(Millis length) { sleep_until(now() + length); }

  Deadline now() override { return start + time_; }
  std::uint64_t random() override { return dice_.bits() | 1; }
  const void* caller() override { return running_; }
  void wait(const detail::FutexWord& word, std::uint32_t seen, Deadline deadline) override;
  void wake(const detail::FutexWord& word) override;

 private:
  struct Actor {
    Fiber& fiber;
    const detail::FutexWord* awaited = nullptr;
    std::multimap<Millis, std::function<void()>>::iterator alarm{};
  };

  static constexpr Deadline start{std::chrono::hours(1)};

  std::function<void()> resumption_of(Actor& actor);

  Dice& dice_;
  std::deque<Fiber>& fibers_;
  std::deque<Actor> actors_;
  Actor* running_ = nullptr;
  std::uint64_t turn_ = 0;
  Millis time_{0};
  std::multimap<std::uint64_t, std::function<void()>> ready_;  ///< By turn.
  std::multimap<Millis, std::function<void()>> timers_;
};

}  // namespace cachestore::simulation
