#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "layers/layer.hpp"
#include "platform/fork.hpp"
#include "platform/reporter.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {

/// Remembers invalidations that were not confirmed, and repeats them until they are. Until then no operation on a
/// key that they cover reaches the server, so this store cannot read the old value.
class Replay final : public Layer {
 public:
  struct Settings {
    std::string prefix;  ///< The namespace with its ':', which is cleared when the backlog overflows.
    Millis timeout;
    std::size_t max_bytes = std::size_t{8} << 20;
    bool in_background = true;  ///< When false, only `drain` and calls on the same keys replay.
  };

  Replay(std::shared_ptr<Backend> inner, Settings settings, std::shared_ptr<Reporter> reporter);
  /// Makes one last try, of about one timeout, and reports what is left.
  ~Replay() override;

  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;
  void add_stats(Stats& stats) const override;

  /// Tries the whole backlog now. True when none is left.
  bool drain();

  /// How many invalidations wait.
  [[nodiscard]] const std::atomic<std::size_t>& backlog() const { return backlog_; }

 private:
  /// Tells an invalidation from a later one of the same key, which a replay in flight must not settle.
  using Serial = std::uint64_t;
  struct Debt {
    Serial serial = 0;
    bool with_lease = false;  ///< The lease beside a raw key has to go first.
  };
  struct Owed {
    std::string key;
    Debt debt;
  };
  struct OwedSweep {
    Sweep sweep;
    Serial serial;
  };

  void execute_around_backlog(Batch batch, Deadline deadline);
  /// Erases the keys and forgets those that were confirmed. Returns the erases, each with its status.
  std::vector<Operation> settle(const std::vector<Owed>& owed, Deadline deadline);
  /// Removes the leases that are owed. Returns the erases that may follow, and fails the others.
  std::vector<Operation*> stop_raw_loads(const std::vector<Owed>& owed, std::span<Operation> erases, Deadline deadline);
  Outcome settle(const OwedSweep& owed);
  bool drain_until(Deadline give_up);
  void remember(Batch batch, Deadline deadline);
  void follow_up(bool newly_overflowed);

  // Under the lock.
  void owe_clear();
  /// True the first time since the backlog was last empty.
  bool overflow();
  void recount();
  [[nodiscard]] bool can_clear() const { return !settings_.prefix.empty() || traits().in_process; }
  [[nodiscard]] bool is_swept(std::string_view key) const;

  Settings settings_;
  std::shared_ptr<Reporter> reporter_;
  std::atomic<std::size_t> backlog_{0};
  ForkSafeMutex mutex_;
  std::map<std::string, Debt, std::less<>> keys_;
  std::vector<OwedSweep> sweeps_;
  std::size_t bytes_ = 0;
  Serial serial_ = 0;
  bool overflowed_ = false;
  std::atomic<bool> closing_{false};
  std::unique_ptr<Worker> worker_;
};

}  // namespace cachestore::detail
