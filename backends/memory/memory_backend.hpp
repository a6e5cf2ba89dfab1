#pragma once

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include <atomic>

#include "platform/wall_clock.hpp"
#include "table/table.hpp"

namespace cachestore::detail {

/// A table as a backend.
class MemoryBackend final : public Backend {
 public:
  /// Throws `ConfigError` for bounds that hold nothing.
  MemoryBackend(const MemoryConfig& config, const WallClock& clock);

  [[nodiscard]] Traits traits() const override;
  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;
  void add_stats(Stats& stats) const override { table_.add_stats(stats); }

  /// While false, everything fails as it would on a server that is down.
  void set_available(bool available) { available_ = available; }

  Table& table() { return table_; }

 private:
  void get(Operation& read);
  void put(Operation& write);

  WallClock clock_;
  std::atomic<bool> available_{true};
  Table table_;
};

}  // namespace cachestore::detail
