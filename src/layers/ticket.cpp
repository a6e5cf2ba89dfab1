#include "layers/ticket.hpp"

#include <algorithm>
#include <thread>

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

constexpr int max_yields = 32;
constexpr auto slow_yield = 1ms;
constexpr auto good_pace = 10us;  // For each caller served; sleeping achieves about as much.
constexpr Deadline::duration shortest_pause = 2ms;
constexpr Deadline::duration longest_pause = 1s;

}  // namespace

bool Courtesy::yield(Deadline& now) {
  const Deadline before = now;
  const std::uint64_t served_before = served_.load(std::memory_order_relaxed);
  std::this_thread::yield();
  now = Deadline::clock::now();
  if (now - before < slow_yield) return true;
  const auto served = static_cast<std::int64_t>(served_.load(std::memory_order_relaxed) - served_before);
  if (now - before < served * good_pace) return false;

  const Deadline resumed = resumes_.load(std::memory_order_relaxed);
  if (resumed <= before) {  // Otherwise another thread met the same stall first.
    const bool at_once = before - resumed < 2 * slow_yield;
    const auto pause = at_once ? std::min(4 * pause_.load(std::memory_order_relaxed), longest_pause) : shortest_pause;
    pause_.store(pause, std::memory_order_relaxed);
    resumes_.store(now + pause, std::memory_order_relaxed);
  }
  return false;
}

bool Ticket::await_briefly(Courtesy& courtesy, Deadline now) const {
  for (int yields = 0; yields < max_yields && !given() && courtesy.allows(now); ++yields) {
    if (!courtesy.yield(now)) break;
  }
  return given();
}

bool Ticket::await(Deadline deadline) {
  std::uint32_t awake = is_awake;
  word_.compare_exchange_strong(awake, is_asleep, std::memory_order_acq_rel);
  while (!given() && Deadline::clock::now() < deadline) futex_wait(word_, is_asleep, deadline);
  return given();
}

}  // namespace cachestore::detail
