#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>

namespace cachestore {

using Millis = std::chrono::milliseconds;

/// A moment on the store's clock. Entries carry these, so hosts' clocks must be in step.
using Instant = std::chrono::time_point<std::chrono::system_clock, Millis>;

/// The end of a wait, on the monotonic clock.
using Deadline = std::chrono::steady_clock::time_point;

/// A lifetime without end. It is the largest time that an entry's 48-bit fields hold.
inline constexpr Millis never{(std::int64_t{1} << 48) - 1};

/// The instant that never comes.
inline constexpr Instant forever{never};

/// `start + length`, which stops at `forever`.
constexpr Instant after(Instant start, Millis length) { return std::min(start + length, forever); }

/// The time from `now` to `end`; `never` when `end` is `forever`.
constexpr Millis time_until(Instant end, Instant now) { return end >= forever ? never : end - now; }

/// `start + length`, held to ten years so that the monotonic clock's nanoseconds cannot overflow.
constexpr Deadline after(Deadline start, Millis length) {
  return start + std::min<Millis>(length, std::chrono::years(10));
}

/// Any `std::chrono::duration`, rounded away from zero to whole milliseconds. From 100 years on it is `never`.
///
/// It has no default constructor, so that `{}` in a call can only mean default options.
class Duration {
 public:
  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> length) : millis_(round(length)) {}

  [[nodiscard]] constexpr Millis millis() const { return millis_; }
  friend constexpr bool operator==(Duration, Duration) = default;

 private:
  static constexpr Millis round(std::chrono::duration<double, std::milli> length) {
    constexpr auto huge = static_cast<double>(Millis(std::chrono::years(100)).count());
    const double count = length.count();
    if (count >= huge) return never;
    if (count <= -huge) return -never;
    if (!(count < huge)) throw std::invalid_argument("cachestore: a duration is not a number");
    if (count == 0) return Millis(0);
    // The allowance absorbs binary rounding: 1.1 s is 1100.0000000000002 ms.
    const double size = count < 0 ? -count : count;
    auto whole = static_cast<std::int64_t>(size);
    if (size - static_cast<double>(whole) >= 1e-4) ++whole;
    return Millis(std::max<std::int64_t>(whole, 1) * (count < 0 ? -1 : 1));
  }

  Millis millis_;
};

}  // namespace cachestore
