#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cachestore::soak {

using Time = std::chrono::system_clock::time_point;

inline Time now() { return std::chrono::system_clock::now(); }

/// A time that only rises.
class Mark {
 public:
  [[nodiscard]] Time get() const { return time_; }

  void raise(Time time) {
    Time seen = time_;
    while (seen < time && !time_.compare_exchange_weak(seen, time)) {
    }
  }

 private:
  std::atomic<Time> time_{};
};

inline constexpr std::size_t row_count = 200;
inline constexpr std::size_t tag_count = 20;
inline constexpr std::size_t steady_row_count = 8;

/// An invalidation reaches a row, a tag, or everything.
namespace scope {
inline constexpr std::size_t everything = row_count + tag_count;
constexpr std::size_t tag_of(std::size_t row) { return row_count + row % tag_count; }
}  // namespace scope

/// For each scope, when its latest invalidation was called. No block that began earlier may be served.
using Floors = std::array<Mark, scope::everything + 1>;

/// What the supervisor and the workers share, in memory that outlives any of them.
struct Ledger {
  /// The mapping is inherited across `fork`, and never removed.
  static Ledger& make_shared();

  /// Prints the first few to standard error.
  void report_violation(std::string_view what);

  Floors confirmed;
  /// `confirmed` as it was some seconds ago, which other stores' local tiers must have followed by now.
  Floors aged;
  /// When the call began that last loaded each of the rows which nobody invalidates.
  std::array<std::atomic<Time>, steady_row_count> last_load{};
  /// Until when a fault, a clear or a store's error excuses a second load.
  Mark troubled_until;

  std::atomic<bool> stopping = false;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> values_checked = 0;
  std::atomic<std::uint64_t> loads = 0;
  std::atomic<std::uint64_t> loads_checked = 0;
  std::atomic<std::uint64_t> invalidations = 0;
  std::atomic<std::uint64_t> unconfirmed = 0;
  std::atomic<std::uint64_t> violations = 0;
};

}  // namespace cachestore::soak
