#pragma once

#include <functional>
#include <optional>
#include <thread>

#include <cachestore/time.hpp>

#include "platform/fork.hpp"

namespace cachestore::detail {

/// Starts a thread with every signal blocked, so that the application's handlers run on its own threads.
std::thread start_thread(std::function<void()> body);

/// Runs a step on a background thread, which starts at the first `wake` in each process and sleeps when idle.
/// The destructor waits for a running step, so declare a worker after all that its step uses.
class Worker {
 public:
  /// The step returns how soon to run it again, or nothing to wait for `wake`.
  explicit Worker(std::function<std::optional<Millis>()> step);
  ~Worker();

  /// Has the step begin no later than `delay` from now, or once the running step has ended.
  /// False when the system refuses the thread; the next call tries again.
  bool wake(Millis delay = Millis(0));

  /// Whether this process has its thread. False in a forked child until the next `wake`.
  [[nodiscard]] bool started() const { return thread_.existing() != nullptr; }

 private:
  class Thread;
  std::function<std::optional<Millis>()> step_;
  PerProcess<Thread> thread_;
};

}  // namespace cachestore::detail
