#include "layers/fanout.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>

#include "layers/ticket.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {

/// Threads that run shares. One is started when none is free, up to a bound, and they stay.
class Fanout::Crew {
 public:
  struct Job {
    const Share* share = nullptr;
    Deadline deadline;
    bool delegated = false;
    Ticket done;

    void run() const { share->server->execute(share->operations, deadline); }
  };

  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    posted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// False when no thread can begin the job at once: behind a hung server's job it would lose its time.
  bool delegate(Job& job) {
    {
      const std::lock_guard lock(mutex_);
      if (busy_ == threads_.size() && !hire()) return false;
      jobs_.push_back(&job);
      ++busy_;
    }
    posted_.notify_one();
    return true;
  }

 private:
  static constexpr std::size_t max_threads = 64;

  bool hire() {
    if (threads_.size() == max_threads) return false;
    try {
      threads_.push_back(start_thread([this] { serve(); }));
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
      if (stopping_) return;
      Job& job = *jobs_.front();
      jobs_.pop_front();
      lock.unlock();
      job.run();
      lock.lock();
      --busy_;
      job.done.give();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job*> jobs_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

Fanout::Fanout() = default;
Fanout::~Fanout() = default;

void Fanout::execute(std::span<const Share> shares, Deadline deadline) {
  std::vector<Crew::Job> jobs(shares.size());
  bool own_share_chosen = false;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (shares[i].operations.empty()) continue;
    jobs[i].share = &shares[i];
    jobs[i].deadline = deadline;
    if (std::exchange(own_share_chosen, true)) jobs[i].delegated = crew_->delegate(jobs[i]);
  }
  for (const Crew::Job& job : jobs) {
    if (job.share != nullptr && !job.delegated) job.run();
  }
  for (Crew::Job& job : jobs) {
    if (job.delegated) job.done.await(Deadline::max());
  }
}

void Fanout::ping(std::span<Backend* const> servers, Operation& ping, Deadline deadline) {
  std::vector<Operation> pings(servers.size(), {.kind = Operation::Kind::ping});
  std::vector<Share> shares;
  shares.reserve(servers.size());
  for (std::size_t i = 0; i < servers.size(); ++i) shares.push_back({servers[i], {&pings[i]}});
  execute(shares, deadline);
  const auto unanswered = std::ranges::find_if_not(pings, &Operation::confirmed);
  ping.status = Status::done;
  if (unanswered != pings.end()) ping.fail(unanswered->error, unanswered->status);
}

}  // namespace cachestore::detail
