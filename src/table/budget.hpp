#pragma once

// The table's bounds, which all shards share. No shard has a quota, so keys that hash unevenly waste nothing.
//
// - Outside its lock, a shard has reserved exactly its entries and at least its bytes.
// - A write that evicts as much as it adds leaves its shard's reservation alone, and writes no shared cache line.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <cachestore/config.hpp>

#include "platform/thread_slot.hpp"

namespace cachestore::detail::table_parts {

/// An amount of what is bounded.
struct Amount {
  std::size_t entries = 0;
  std::size_t bytes = 0;
};

class alignas(cache_line) Budget {
 public:
  /// One shard's part.
  struct Account {
    Amount used;
    Amount reserved;
  };

  explicit Budget(const MemoryConfig& limits)
      : limit_{.entries = limits.max_entries.value_or(std::numeric_limits<std::size_t>::max()), .bytes = limits.size} {}

  [[nodiscard]] const Amount& limit() const { return limit_; }
  [[nodiscard]] std::size_t entries() const { return entries_.load(); }

  /// Whether the table would be past a bound once the account is settled.
  [[nodiscard]] bool is_exceeded(const Account& account = {}) const {
    return entries_.load() + account.used.entries - account.reserved.entries > limit_.entries ||
           bytes_.load() + account.used.bytes - account.reserved.bytes > limit_.bytes;
  }

  /// Brings the reservation in line with use. Some spare bytes stay, to absorb the differences between values.
  void settle(Account& account) {
    const auto& [used, reserved] = account;
    if (used.entries != reserved.entries) entries_ += used.entries - reserved.entries;
    const std::size_t most_spare = used.bytes / 128;
    std::size_t bytes = reserved.bytes;
    if (const std::size_t total = bytes_.load();
        used.bytes > bytes || used.bytes + most_spare < bytes || total > limit_.bytes) {
      const std::size_t needed = total + used.bytes - bytes;
      bytes = used.bytes + std::min(most_spare / 2, limit_.bytes - std::min(needed, limit_.bytes));
      bytes_ += bytes - reserved.bytes;
    }
    account.reserved = {.entries = used.entries, .bytes = bytes};
  }

 private:
  Amount limit_;
  std::atomic<std::size_t> entries_{0};
  std::atomic<std::size_t> bytes_{0};
};

}  // namespace cachestore::detail::table_parts
