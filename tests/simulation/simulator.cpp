#include "simulation/simulator.hpp"

#include <algorithm>

namespace cachestore::simulation {

void Simulator::spawn(std::function<void()> body) {
  if (fibers_.size() == actors_.size()) fibers_.emplace_back();
  Actor& actor = actors_.emplace_back(Actor{fibers_[actors_.size()]});
  actor.fiber.assign(std::move(body));
  later(resumption_of(actor));
}

std::function<void()> Simulator::resumption_of(Actor& actor) {
  return [this, &actor] {
    running_ = &actor;
    actor.fiber.resume();
    running_ = nullptr;
  };
}

// Races need one party to stall while another does a whole call, which equal chances would seldom give.
void Simulator::later(std::function<void()> task) {
  const int luck = dice_.below(100);
  if (luck < 3) {
    timers_.emplace(time_ + Millis(1 + dice_.below(12)), std::move(task));
  } else {
    ready_.emplace(turn_ + dice_.below(luck < 15 ? 64 : 6), std::move(task));
  }
}

bool Simulator::turn() {
  if (ready_.empty() && !timers_.empty()) time_ = std::max(time_, timers_.begin()->first);
  while (!timers_.empty() && timers_.begin()->first <= time_) {
    for (Actor& actor : actors_) {
      if (actor.awaited != nullptr && actor.alarm == timers_.begin()) actor.awaited = nullptr;
    }
    ready_.emplace(turn_ + dice_.below(6), std::move(timers_.extract(timers_.begin()).mapped()));
  }
  if (ready_.empty()) return false;
  const auto next = ready_.extract(ready_.begin());
  turn_ = std::max(turn_ + 1, next.key());
  next.mapped()();
  return true;
}

void Simulator::pause() {
  later(resumption_of(*running_));
  running_->fiber.suspend();
}

void Simulator::wait(const detail::FutexWord& word, std::uint32_t seen, Deadline deadline) {
  if (word != seen) return;
  running_->awaited = &word;
  running_->alarm = timers_.emplace(std::chrono::ceil<Millis>(deadline - start), resumption_of(*running_));
  running_->fiber.suspend();
}

void Simulator::wake(const detail::FutexWord& word) {
  for (Actor& actor : actors_) {
    if (actor.awaited != &word) continue;
    actor.awaited = nullptr;
    later(std::move(timers_.extract(actor.alarm).mapped()));
  }
}

}  // namespace cachestore::simulation
