#pragma once

#include <atomic>
#include <cstdint>

#include <cachestore/time.hpp>

#include "platform/futex.hpp"

namespace cachestore::detail {

/// Whether waiting threads may yield before they sleep. Yielding hands the core to other callers, which join the
/// next exchange, and saves a sleep and a wake-up each. But beside threads that compute it costs a whole time slice,
/// so one slow yield turns it off for a while, and for longer each time that it is slow again at once.
class Courtesy {
 public:
  [[nodiscard]] bool allows(Deadline now) const { return now >= resumes_.load(std::memory_order_relaxed); }

  /// Yields once. False when that took too long.
  bool yield(Deadline& now);

  /// A long yield is no loss if callers kept being served meanwhile.
  void count_served(std::size_t callers) { served_.fetch_add(callers, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> served_{0};
  std::atomic<Deadline> resumes_{};
  std::atomic<Deadline::duration> pause_{};
};

/// A one-shot signal to one waiting thread. Giving it costs a system call only if that thread sleeps.
class Ticket {
 public:
  [[nodiscard]] bool given() const { return word_.load(std::memory_order_acquire) == is_given; }

  /// The waiter may destroy the ticket before this returns.
  void give() {
    const FutexWord* const address = &word_;
    if (word_.exchange(is_given, std::memory_order_acq_rel) == is_asleep) futex_wake_all(address);
  }

  /// Yields a few times while waiting. Returns `given()`.
  bool await_briefly(Courtesy& courtesy, Deadline now) const;

  /// Sleeps until the deadline at most. Returns `given()`.
  bool await(Deadline deadline);

 private:
  static constexpr std::uint32_t is_awake = 0;
  static constexpr std::uint32_t is_asleep = 1;
  static constexpr std::uint32_t is_given = 2;

  FutexWord word_{is_awake};
};

}  // namespace cachestore::detail
