#pragma once

#include <cstdint>

#include <cachestore/time.hpp>

#include "platform/futex.hpp"

namespace cachestore::detail {

/// All that the policy takes from the system besides the store's clock, so that a simulation can replay it exactly.
class Scheduler {
 public:
  /// The real one.
  static Scheduler& system();

  /// The monotonic clock.
  virtual Deadline now() = 0;
  /// Never 0.
  virtual std::uint64_t random() = 0;
  /// Tells the calling thread from all other living ones.
  virtual const void* caller() = 0;
  /// As `futex_wait` and `futex_wake_all`.
  virtual void wait(const FutexWord& word, std::uint32_t seen, Deadline deadline) = 0;
  virtual void wake(const FutexWord& word) = 0;

  /// May return early.
  void sleep_until(Deadline deadline) { wait(FutexWord(0), 0, deadline); }

 protected:
  ~Scheduler() = default;
};

}  // namespace cachestore::detail
