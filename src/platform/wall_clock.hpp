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

  /// `now() < moment`, but several times cheaper unless the moment is near.
  [[nodiscard]] bool is_before(Instant moment) const {
    if (moment >= forever) return true;
    if (!custom_) [[likely]] {
      // The kernel's tick is at most 10 ms; a margin of whole seconds also covers a stalled virtual machine.
      constexpr std::time_t margin = 3;
      if (Instant(std::chrono::seconds(std::time(nullptr) + margin)) < moment) [[likely]] {
        return true;
      }
    }
    return is_exactly_before(moment);
  }

  /// Whether time may jump without a sleeper noticing, as a test's clock does.
  [[nodiscard]] bool is_custom() const { return custom_ != nullptr; }

 private:
  [[gnu::noinline]] [[nodiscard]] bool is_exactly_before(Instant moment) const { return now() < moment; }

  std::shared_ptr<Clock> custom_;
};

}  // namespace cachestore::detail
