// A key stays in `entries_` from its first unsaved put until its latest value is saved or given up, so readers never
// fall into the gap between queue and source. It is saved in rounds of attempts, each with the latest value. A round
// holds the ticket of the oldest put that it answers for, and puts that arrive during it open the next round: so
// `flush` ends however busy the key is, and every value gets a whole round before it is given up.

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include <fmt/format.h>

#include <cachestore/detail/background.hpp>

#include "patterns/attempt.hpp"
#include "platform/fork.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {

class WriteQueue::State {
 public:
  struct Write {
    Object value;
    std::function<void()> save;
  };

  State(CacheStore& store, Limits limits) : store_(store), limits_(limits) {}

  void add(const std::string& key, std::shared_ptr<const Write> write) {
    if (!worker_.started() && !worker_.wake())
      throw std::runtime_error("cachestore: cannot start a thread to save behind");
    {
      std::unique_lock lock(mutex_);
      // A put from inside `save` cannot wait for the room that its own thread must make.
      round_ended_.wait(lock, [&] { return entries_.size() < limits_.keys || entries_.contains(key) || on_worker(); });
      const auto [place, is_new] = entries_.try_emplace(key);
      Entry& entry = place->second;
      entry.write.swap(write);
      if (is_new) {
        begin_round(key, entry, issue_ticket());
      } else if (entry.attempts > 0 && !entry.next_ticket) {
        entry.next_ticket = issue_ticket();
      }
    }
    worker_.wake();
  }

  Object find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto place = entries_.find(key);
    return place == entries_.end() ? nullptr : place->second.write->value;
  }

  Outcome flush() {
    std::unique_lock lock(mutex_);
    if (on_worker()) return Outcome::failure("flush cannot wait from inside save");
    round_ended_.wait(lock, [this, last = last_ticket_] { return tickets_.empty() || *tickets_.begin() > last; });
    auto failure = std::exchange(failure_, std::nullopt);
    return failure ? Outcome::failure(std::move(*failure)) : Outcome(true);
  }

  void drain() {
    std::unique_lock lock(mutex_);
    round_ended_.wait(lock, [this] { return entries_.empty(); });
  }

 private:
  struct Entry {
    std::shared_ptr<const Write> write;
    std::uint64_t ticket = 0;
    std::optional<std::uint64_t> next_ticket;
    int attempts = 0;  // Begun in this round.
  };

  [[nodiscard]] bool on_worker() const { return std::this_thread::get_id() == thread_; }

  std::uint64_t issue_ticket() {
    tickets_.insert(++last_ticket_);
    return last_ticket_;
  }

  void begin_round(const std::string& key, Entry& entry, std::uint64_t ticket) {
    entry.ticket = ticket;
    entry.next_ticket.reset();
    entry.attempts = 0;
    schedule_.emplace(Deadline::clock::now(), key);
  }

  void end_round(const std::string& key, Entry& entry, bool latest_is_saved) {
    tickets_.erase(entry.ticket);
    if (entry.next_ticket && !latest_is_saved) {
      begin_round(key, entry, *entry.next_ticket);
    } else {
      if (entry.next_ticket) tickets_.erase(*entry.next_ticket);
      entries_.erase(key);
    }
    round_ended_.notify_all();
  }

  [[nodiscard]] Millis delay_after(int attempts) const {
    constexpr int max_doublings = 6;
    return limits_.first_delay * (1 << std::min(attempts - 1, max_doublings));
  }

  std::optional<Millis> save_next() {
    std::shared_ptr<const Write> write;  // Outlives the lock, so that a user's value is destroyed outside it.
    std::unique_lock lock(mutex_);
    if (schedule_.empty()) return std::nullopt;
    const auto wait = schedule_.begin()->first - Deadline::clock::now();
    if (wait.count() > 0) return std::chrono::ceil<Millis>(wait);
    thread_ = std::this_thread::get_id();
    const std::string key = std::move(schedule_.extract(schedule_.begin()).mapped());
    Entry& entry = entries_.at(key);
    const int attempts = ++entry.attempts;
    write = entry.write;

    lock.unlock();
    const auto error = attempt(write->save);
    const bool is_final = error && attempts >= limits_.attempts;
    const std::string message = is_final ? fmt::format("save failed on attempt {}: {}", attempts, *error) : "";
    if (is_final) store_.report({Event::Kind::save_error, key, message});
    lock.lock();

    if (is_final) failure_ = fmt::format("{}: {}", key, message);
    if (error && !is_final) {
      schedule_.emplace(after(Deadline::clock::now(), delay_after(attempts)), key);
    } else {
      end_round(key, entry, !error && entry.write == write);
    }
    return Millis(0);
  }

  CacheStore& store_;
  Limits limits_;
  std::mutex mutex_;
  std::condition_variable round_ended_;
  std::unordered_map<std::string, Entry> entries_;
  std::multimap<Deadline, std::string> schedule_;  // Every key but the one being saved.
  std::set<std::uint64_t> tickets_;
  std::uint64_t last_ticket_ = 0;
  std::optional<std::string> failure_;
  std::thread::id thread_;
  Worker worker_{[this] { return save_next(); }};
};

struct WriteQueue::Instances : PerProcess<State> {
  using PerProcess::PerProcess;
};

WriteQueue::WriteQueue(CacheStore& store, Limits limits)
    : instances_(std::make_unique<Instances>([&store, limits] { return std::make_unique<State>(store, limits); })) {}

WriteQueue::~WriteQueue() { drain(); }

void WriteQueue::drain() {
  if (State* const state = instances_->existing()) state->drain();
}

void WriteQueue::add(const std::string& key, Object value, std::function<void()> save) {
  instances_->get().add(key, std::make_shared<const State::Write>(State::Write{std::move(value), std::move(save)}));
}

Object WriteQueue::find(const std::string& key) const {
  State* const state = instances_->existing();
  return state != nullptr ? state->find(key) : nullptr;
}

Outcome WriteQueue::flush() {
  State* const state = instances_->existing();
  return state != nullptr ? state->flush() : Outcome(true);
}

}  // namespace cachestore::detail
