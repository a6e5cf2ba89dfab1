#pragma once

// Keeps copies of what callers read from a server, for hits to find through `residence()`.
//
// Invariants:
// - A read leaves a placeholder under its key before it is sent, and its reply may replace only that placeholder.
//   Every invalidation erases the key, placeholder or copy. So a reply that was overtaken by one is never kept.
// - The store's own changes erase their copies after the server has answered, and before they return.
// - Where the server tells of changes, the gate is open only while all of them are heard.
// - A copy ends with its entry's freshness. Raw values, whose expiry only the server knows, and counters get none.

#include <atomic>
#include <memory>
#include <string>

#include <cachestore/config.hpp>

#include "layers/layer.hpp"
#include "layers/residence.hpp"
#include "platform/fork.hpp"
#include "platform/reporter.hpp"
#include "platform/wall_clock.hpp"
#include "table/table.hpp"

namespace cachestore::detail {

class LocalTier final : public Layer, private Watcher {
 public:
  LocalTier(std::shared_ptr<Backend> inner, const ClientConfig& config, const WallClock& clock,
            std::shared_ptr<Reporter> reporter);

  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;
  void add_stats(Stats& stats) const override;

  Residence residence() { return {.table = &table_, .gate = &gate_}; }

 private:
  struct Link {
    std::atomic<bool> started{false};
    std::unique_ptr<Subscription> subscription;
  };

  void watching() override;
  void changed(std::string_view key) override;
  void lost(std::string_view cause) override;

  void start_watching();
  [[nodiscard]] std::string_view name_of(const Operation& operation) const;
  /// False when the reply is nothing to keep.
  bool keep(const Operation& read, std::string_view placeholder, Instant sent);

  std::string prefix_;
  Millis max_age_;
  Millis timeout_;
  bool in_process_;
  WallClock clock_;
  std::shared_ptr<Reporter> reporter_;
  Table table_;
  Gate gate_;
  std::atomic<bool> reported_off_{false};
  PerProcess<Link> link_;  // Last, so that notices stop first.
};

}  // namespace cachestore::detail
