#pragma once

#include <ctime>
#include <memory>
#include <utility>

#include <cachestore/clock.hpp>
#include <cachestore/time.hpp>

namespace cachestore::detail {

/// The store's clock: the user's, or else the system's.
class WallClock {
 public:
  explicit WallClock(std::shared_ptr<Clock> custom = nullptr) : custom_(std::move(custom)) {}

  [[nodiscard]] Instant now() const {
    return std::chrono::floor<Millis>(custom_ ? custom_->now() : std::chrono::system_clock::now());
  }

  /// Cheaper than `now`, and up to 10 ms ahead of it.
  [[nodiscard]] Instant about_now() const { return custom_ ? now() : coarse_now() + Millis(10); }

  /// `now() < moment`, but several times cheaper unless the moment is near.
  [[nodiscard]] bool is_before(Instant moment) const {
    if (moment >= forever) return true;
    if (!custom_) [[likely]] {
      // Both cheap clocks lag by the kernel's tick, at most 10 ms, and this one by a part of a second too.
      constexpr std::time_t margin = 2;
      if (Instant(std::chrono::seconds(std::time(nullptr) + margin)) < moment) [[likely]] {
        return true;
      }
    }
    return is_before_near(moment);
  }

  /// Whether time may jump without a sleeper noticing, as a test's clock does.
  [[nodiscard]] bool is_custom() const { return custom_ != nullptr; }

 private:
  // The coarse clock still serves most of a short life, such as a local copy's one second.
  [[gnu::noinline]] [[nodiscard]] bool is_before_near(Instant moment) const {
    constexpr Millis margin{100};
    return (!custom_ && coarse_now() + margin < moment) || now() < moment;
  }

  [[nodiscard]] Instant coarse_now() const {
    timespec coarse{};
    if (clock_gettime(CLOCK_REALTIME_COARSE, &coarse) != 0) return now();
    return Instant(Millis((coarse.tv_sec * 1000) + (coarse.tv_nsec / 1'000'000)));
  }

  std::shared_ptr<Clock> custom_;
};

}  // namespace cachestore::detail
