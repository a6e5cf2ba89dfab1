#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>

#include <cachestore/detail/background.hpp>

#include "patterns/attempt.hpp"
#include "platform/fork.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {

class RefreshQueue::State {
 public:
  explicit State(CacheStore& store) : store_(store) {}

  void add(const std::string& key, std::function<void()> refresh) {
    if (!worker_.started() && !worker_.wake()) return;
    {
      const std::lock_guard lock(mutex_);
      if (known_.size() >= max_keys || !known_.insert(key).second) return;
      jobs_.push_back({key, std::move(refresh)});
      ++added_;
    }
    worker_.wake();
  }

  void flush() {
    std::unique_lock lock(mutex_);
    if (std::this_thread::get_id() == thread_) return;  // A loader cannot wait for itself.
    finished_one_.wait(lock, [this, target = added_] { return finished_ >= target; });
  }

 private:
  static constexpr std::size_t max_keys = 1024;

  struct Job {
    std::string key;
    std::function<void()> refresh;
  };

  std::optional<Millis> run_next() {
    std::unique_lock lock(mutex_);
    if (jobs_.empty()) return std::nullopt;
    thread_ = std::this_thread::get_id();
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    const auto error = attempt(job.refresh);
    if (error) store_.report({Event::Kind::load_error, job.key, "a background refresh failed: " + *error});

    lock.lock();
    known_.erase(job.key);
    ++finished_;
    finished_one_.notify_all();
    lock.unlock();
    return Millis(0);
  }

  CacheStore& store_;
  std::mutex mutex_;
  std::condition_variable finished_one_;
  std::deque<Job> jobs_;
  std::unordered_set<std::string> known_;  // Queued or running.
  std::uint64_t added_ = 0;
  std::uint64_t finished_ = 0;
  std::thread::id thread_;
  Worker worker_{[this] { return run_next(); }};
};

struct RefreshQueue::Instances : PerProcess<State> {
  using PerProcess::PerProcess;
};

RefreshQueue::RefreshQueue(CacheStore& store)
    : instances_(std::make_unique<Instances>([&store] { return std::make_unique<State>(store); })) {}

RefreshQueue::~RefreshQueue() { flush(); }

void RefreshQueue::add(const std::string& key, std::function<void()> refresh) {
  instances_->get().add(key, std::move(refresh));
}

void RefreshQueue::flush() {
  if (State* const state = instances_->existing()) state->flush();
}

}  // namespace cachestore::detail
