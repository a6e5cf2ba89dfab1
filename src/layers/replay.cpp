#include "layers/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "entry/names.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

constexpr Millis shortest_retry = 100ms;
constexpr Millis longest_retry = 500ms;
constexpr std::size_t keys_per_try = 1000;
constexpr std::size_t max_sweeps = 16;

// A key's bytes, and about what the map spends on it.
std::size_t cost_of(std::string_view key) { return key.size() + 96; }

bool is_owed(const Operation* operation) { return operation->invalidates && !operation->confirmed(); }

}  // namespace

Replay::Replay(std::shared_ptr<Backend> inner, Settings settings, std::shared_ptr<Reporter> reporter)
    : Layer(std::move(inner)), settings_(std::move(settings)), reporter_(std::move(reporter)) {
  if (!settings_.in_background) return;
  worker_ = std::make_unique<Worker>([this]() -> std::optional<Millis> {
    const Deadline began = Deadline::clock::now();
    if (drain()) return std::nullopt;
    // A long backlog is walked less often, so that an outage does not keep a core busy.
    return std::clamp(std::chrono::ceil<Millis>(20 * (Deadline::clock::now() - began)), shortest_retry, longest_retry);
  });
}

Replay::~Replay() {
  const Deadline give_up = after(Deadline::clock::now(), settings_.timeout);
  closing_ = true;
  worker_ = nullptr;
  closing_ = false;
  if (backlog_ == 0) return;

  // A ping passes an open breaker, and closes it if the server is back.
  Operation ping{.kind = Operation::Kind::ping};
  Operation* const only = &ping;
  Layer::execute({&only, 1}, give_up);
  if (drain_until(give_up)) return;
  reporter_->report({.kind = Event::Kind::backlog,
                     .message = fmt::format("the store closed with {} invalidations that no server confirmed; "
                                            "their old values may be served until they expire",
                                            backlog_.load())});
}

void Replay::execute(Batch batch, Deadline deadline) {
  if (backlog_.load(std::memory_order_acquire) == 0) {
    Layer::execute(batch, deadline);
  } else {
    execute_around_backlog(batch, deadline);
  }
  if (std::ranges::any_of(batch, is_owed)) remember(batch, deadline);
}

void Replay::execute_around_backlog(Batch batch, Deadline deadline) {
  if (worker_ && !worker_->started()) worker_->wake();

  std::vector<Operation*> allowed(batch.begin(), batch.end());
  std::vector<Owed> owed;
  std::vector<std::size_t> owed_positions;
  {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->kind != Operation::Kind::ping && is_swept(batch[i]->key)) {
        std::exchange(allowed[i], nullptr)->fail("the key waits for a clear that its server has not confirmed");
      } else if (const auto found = keys_.find(without_lease_suffix(batch[i]->key)); found != keys_.end()) {
        owed.push_back({found->first, found->second});
        owed_positions.push_back(i);
      }
    }
  }
  const std::vector<Operation> erases = settle(owed, deadline);
  for (std::size_t i = 0; i < erases.size(); ++i) {
    if (erases[i].confirmed()) continue;
    std::exchange(allowed[owed_positions[i]], nullptr)->fail(erases[i].error, erases[i].status);
  }
  std::erase(allowed, nullptr);
  if (!allowed.empty()) Layer::execute(allowed, deadline);
}

std::vector<Operation> Replay::settle(const std::vector<Owed>& owed, Deadline deadline) {
  if (owed.empty()) return {};
  std::vector<Operation> erases;
  erases.reserve(owed.size());
  for (const Owed& one : owed) erases.push_back({.kind = Operation::Kind::erase, .key = one.key});
  const std::vector<Operation*> batch = stop_raw_loads(owed, erases, deadline);
  if (!batch.empty()) Layer::execute(batch, deadline);

  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < owed.size(); ++i) {
    const auto found = erases[i].confirmed() ? keys_.find(owed[i].key) : keys_.end();
    if (found == keys_.end() || found->second.serial != owed[i].debt.serial) continue;
    bytes_ -= cost_of(found->first);
    keys_.erase(found);
  }
  recount();
  return erases;
}

std::vector<Operation*> Replay::stop_raw_loads(const std::vector<Owed>& owed, std::span<Operation> erases,
                                               Deadline deadline) {
  std::vector<std::string> names(owed.size());
  std::vector<Operation> leases(owed.size(), {.status = Status::absent});
  std::vector<Operation*> batch;
  for (std::size_t i = 0; i < owed.size(); ++i) {
    if (!owed[i].debt.with_lease) continue;
    names[i].append(owed[i].key).append(lease_suffix);
    leases[i] = {.kind = Operation::Kind::erase, .key = names[i], .neighbour = owed[i].key, .quiet = true};
    batch.push_back(&leases[i]);
  }
  if (!batch.empty()) Layer::execute(batch, deadline);

  batch.clear();
  for (std::size_t i = 0; i < owed.size(); ++i) {
    if (leases[i].confirmed()) {
      batch.push_back(&erases[i]);
    } else {
      erases[i].fail(leases[i].error, leases[i].status);
    }
  }
  return batch;
}

Outcome Replay::settle(const OwedSweep& owed) {
  Outcome outcome = Layer::sweep(owed.sweep);
  // A walk may pass a raw key just before its loader stores it, and the lease just after that has gone.
  if (!outcome.failed() && traits().lists_keys) {
    if (Outcome again = Layer::sweep(owed.sweep); again.failed() || again) outcome = std::move(again);
  }
  if (outcome.failed()) return outcome;
  const bool cleared_all = !owed.sweep.matches && owed.sweep.prefix == settings_.prefix;
  const std::lock_guard lock(mutex_);
  std::erase_if(sweeps_, [&](const OwedSweep& other) {
    return other.serial == owed.serial || (cleared_all && other.serial < owed.serial);
  });
  recount();
  return outcome;
}

Outcome Replay::sweep(const Sweep& sweep) {
  std::unique_lock lock(mutex_);
  OwedSweep owed{sweep, ++serial_};
  lock.unlock();
  Outcome outcome = settle(owed);
  if (!outcome.failed()) return outcome;

  owed.sweep.progress = nullptr;  // It belongs to the caller.
  bool newly_overflowed = false;
  lock.lock();
  if (!sweep.matches && sweep.prefix == settings_.prefix) {
    owe_clear();
  } else if (sweeps_.size() < max_sweeps) {
    sweeps_.push_back({std::move(owed.sweep), ++serial_});
  } else {
    newly_overflowed = overflow();
  }
  recount();
  lock.unlock();
  follow_up(newly_overflowed);
  return outcome;
}

void Replay::remember(Batch batch, Deadline deadline) {
  std::vector<Owed> refused;
  bool newly_overflowed = false;
  {
    const std::lock_guard lock(mutex_);
    for (const Operation* operation : batch) {
      if (!is_owed(operation)) continue;
      // While a lease remains its holder may store an old value, so the key is owed with it.
      const std::string_view key = without_lease_suffix(operation->key);
      auto found = keys_.find(key);
      if (found == keys_.end() && bytes_ + cost_of(key) > settings_.max_bytes) {
        newly_overflowed |= overflow();
        continue;
      }
      if (found == keys_.end()) {
        found = keys_.emplace(key, Debt()).first;
        bytes_ += cost_of(key);
      }
      found->second = {++serial_, found->second.with_lease || key != operation->key};
      if (operation->status == Status::refused && operation->kind == Operation::Kind::put) {
        refused.push_back({found->first, found->second});
      }
    }
    recount();
  }
  // A server that refused the new value is in order, and can drop the old one before the call returns.
  settle(refused, deadline);
  follow_up(newly_overflowed);
}

void Replay::follow_up(bool newly_overflowed) {
  if (worker_ && backlog_ != 0) worker_->wake(shortest_retry);
  if (!newly_overflowed) return;
  reporter_->report({.kind = Event::Kind::backlog,
                     .message = can_clear()
                                    ? "too many unconfirmed invalidations; the namespace will be cleared instead"
                                    : "too many unconfirmed invalidations, and no namespace to clear instead; "
                                      "further ones are dropped"});
}

bool Replay::drain() { return drain_until(Deadline::max()); }

bool Replay::drain_until(Deadline give_up) {
  const auto has_time = [&] { return !closing_ && Deadline::clock::now() < give_up; };
  std::unique_lock lock(mutex_);
  std::vector<OwedSweep> sweeps = sweeps_;
  lock.unlock();
  for (const OwedSweep& owed : sweeps) {
    if (has_time()) settle(owed);
  }

  // It goes on past failures: in a cluster, the next keys may be on a node that answers.
  for (std::string last; has_time();) {
    std::vector<Owed> owed;
    lock.lock();
    for (auto next = keys_.upper_bound(last); next != keys_.end() && owed.size() < keys_per_try; ++next) {
      owed.push_back({next->first, next->second});
    }
    lock.unlock();
    if (owed.empty()) break;
    settle(owed, std::min(give_up, after(Deadline::clock::now(), settings_.timeout)));
    last = owed.back().key;
  }
  return backlog_ == 0;
}

void Replay::add_stats(Stats& stats) const {
  stats.backlog += backlog_;
  Layer::add_stats(stats);
}

void Replay::owe_clear() {
  sweeps_.clear();
  sweeps_.push_back({{.prefix = settings_.prefix, .timeout = settings_.timeout}, ++serial_});
}

bool Replay::overflow() {
  if (can_clear()) {
    owe_clear();
    keys_.clear();
    bytes_ = 0;
  }
  return !std::exchange(overflowed_, true);
}

void Replay::recount() {
  backlog_.store(keys_.size() + sweeps_.size(), std::memory_order_release);
  if (keys_.empty() && sweeps_.empty()) overflowed_ = false;
}

bool Replay::is_swept(std::string_view key) const {
  return std::ranges::any_of(sweeps_, [key](const OwedSweep& owed) {
    return key.starts_with(owed.sweep.prefix) && (!owed.sweep.matches || owed.sweep.matches(key));
  });
}

}  // namespace cachestore::detail
