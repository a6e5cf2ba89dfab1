#pragma once

// libmemcached limits each wait and not a call, and does not lend its socket, so a server that answers in drips could
// hold a call for ever. A background thread therefore keeps lowering the limit of handles in use to the time that
// they have left. libmemcached reads that 32-bit field anew before every wait.

#include <libmemcached/memcached.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include <cachestore/time.hpp>

#include "platform/worker.hpp"

namespace cachestore::detail::memcached {

/// Ends calls at most an eighth of the timeout after their deadline. It sleeps while no handle is in use.
class Watchdog {
 public:
  /// Has one handle watched while it lives.
  class Leash {
   public:
    Leash(Watchdog& watchdog, memcached_st& handle);
    Leash(const Leash&) = delete;
    Leash& operator=(const Leash&) = delete;
    ~Leash();

    /// Has the handle's calls end by `deadline`. False when that has passed.
    bool limit_to(Deadline deadline);

   private:
    friend class Watchdog;
    /// Under the lock. False when no time is left.
    bool tighten();

    Watchdog& watchdog_;
    memcached_st& handle_;
    std::mutex mutex_;
    Deadline deadline_;
  };

  explicit Watchdog(Millis timeout);

 private:
  std::optional<Millis> patrol();

  Millis period_;
  std::atomic<bool> awake_{false};
  std::mutex mutex_;
  std::vector<Leash*> leashes_;
  Worker worker_{[this] { return patrol(); }};
};

}  // namespace cachestore::detail::memcached
