#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <cachestore/export.hpp>
#include <cachestore/time.hpp>

namespace cachestore {

/// Where a store reads the time. Called from any thread. A store without one uses the system clock.
class CACHESTORE_API Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  [[nodiscard]] virtual std::chrono::system_clock::time_point now() const = 0;
};

/// A clock for tests: it starts at the present and moves only when told to.
class CACHESTORE_API ManualClock final : public Clock {
 public:
  [[nodiscard]] std::chrono::system_clock::time_point now() const override { return start_ + Ticks(elapsed_.load()); }

  template <class Rep, class Period>
  void advance(std::chrono::duration<Rep, Period> step) {
    elapsed_ += std::chrono::round<Ticks>(step).count();
  }

 private:
  using Ticks = std::chrono::system_clock::duration;

  // A whole millisecond, so that an entry's deadline falls exactly where the test computes it.
  Instant start_ = std::chrono::floor<Millis>(std::chrono::system_clock::now());
  std::atomic<std::int64_t> elapsed_{0};
};

}  // namespace cachestore
