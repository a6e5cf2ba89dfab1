#include "memcached/watchdog.hpp"

#include <algorithm>
#include <cstdint>

namespace cachestore::detail::memcached {

Watchdog::Leash::Leash(Watchdog& watchdog, memcached_st& handle) : watchdog_(watchdog), handle_(handle) {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.leashes_.push_back(this);
}

Watchdog::Leash::~Leash() {
  const std::scoped_lock lock(watchdog_.mutex_);
  std::erase(watchdog_.leashes_, this);
}

bool Watchdog::Leash::limit_to(Deadline deadline) {
  {
    const std::scoped_lock lock(mutex_);
    deadline_ = deadline;
    if (!tighten()) return false;
  }
  if (!watchdog_.awake_ && !watchdog_.awake_.exchange(true) && !watchdog_.worker_.wake(watchdog_.period_)) {
    watchdog_.awake_ = false;
  }
  return true;
}

bool Watchdog::Leash::tighten() {
  const Millis left = std::chrono::ceil<Millis>(deadline_ - std::chrono::steady_clock::now());
  // A limit of 0 fails the next wait at once.
  const auto limit = static_cast<std::int32_t>(std::clamp<Millis::rep>(left.count(), 0, INT32_MAX));
  std::atomic_ref(handle_.poll_timeout).store(limit, std::memory_order_relaxed);
  std::atomic_ref(handle_.connect_timeout).store(limit, std::memory_order_relaxed);
  return limit > 0;
}

Watchdog::Watchdog(Millis timeout) : period_(std::max(timeout / 8, Millis(1))) {}

std::optional<Millis> Watchdog::patrol() {
  // Cleared first, so that a call which this round misses wakes the next.
  awake_ = false;
  bool needed = false;
  const std::scoped_lock lock(mutex_);
  for (Leash* leash : leashes_) {
    const std::scoped_lock leash_lock(leash->mutex_);
    needed = leash->tighten() || needed;
  }
  if (!needed) return std::nullopt;
  awake_ = true;
  return period_;
}

}  // namespace cachestore::detail::memcached
