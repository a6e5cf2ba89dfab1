#include "platform/worker.hpp"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>

namespace cachestore::detail {

std::thread start_thread(std::function<void()> body) {
  struct BlockedSignals {
    sigset_t previous{};
    BlockedSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
  } const inherited_by_the_thread;
  return std::thread(std::move(body));
}

class Worker::Thread {
 public:
  explicit Thread(const std::function<std::optional<Millis>()>& step)
      : step_(step), thread_(start_thread([this] { run(); })) {}

  ~Thread() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  void schedule(Millis delay) {
    const Deadline due = after(Deadline::clock::now(), delay);
    const std::lock_guard lock(mutex_);
    if (due >= due_) return;
    due_ = due;
    changed_.notify_one();
  }

 private:
  void run() {
    while (await_turn()) {
      if (const auto again = step_()) schedule(*again);
    }
  }

  bool await_turn() {
    std::unique_lock lock(mutex_);
    while (!stopping_ && Deadline::clock::now() < due_) changed_.wait_until(lock, Deadline(due_));
    due_ = Deadline::max();
    return !stopping_;
  }

  const std::function<std::optional<Millis>()>& step_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Deadline due_ = Deadline::max();
  bool stopping_ = false;
  std::thread thread_;
};

Worker::Worker(std::function<std::optional<Millis>()> step)
    : step_(std::move(step)), thread_([this] { return std::make_unique<Thread>(step_); }) {}

Worker::~Worker() = default;

bool Worker::wake(Millis delay) try {
  thread_->schedule(delay);
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace cachestore::detail
