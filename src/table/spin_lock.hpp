#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace cachestore::detail::table_parts {

/// A lock for sections that last well under a microsecond. Unlocking is a plain store, as no waiter needs waking.
class SpinLock {
 public:
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) wait();
  }

  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  // A holder that is slow to finish has lost its core, so offer it ours. Only sleep lets one of lower priority run.
  [[gnu::noinline]] void wait() {
    constexpr unsigned spins = 128;
    constexpr unsigned yields = 16;
    for (unsigned tries = 0; locked_.load(std::memory_order_relaxed) || locked_.exchange(true); ++tries) {
      if (tries < spins) {
        pause();
      } else if (tries < spins + yields) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  static void pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  std::atomic<bool> locked_{false};
};

}  // namespace cachestore::detail::table_parts
