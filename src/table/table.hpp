#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "platform/wall_clock.hpp"

namespace cachestore::detail {

/// While a thread holds one, no node that it finds is freed. They nest, and take no lock.
class ReadGuard;

/// A key's bytes, which never change.
class Node;

/// The bounded in-process map behind the memory store and the local tier. Readers take no lock.
class Table {
 public:
  Table(const MemoryConfig& limits, WallClock clock);

  /// Needs a `ReadGuard`. The node may be past `expires()`: the caller has the clock, and checks.
  [[nodiscard]] const Node* find(std::string_view key) const;
  /// Tells eviction that a caller used the node.
  void record_access(const Node& node) const;

  /// Both answer as `Backend::execute` does. An expired node counts as absent.
  Status put(std::string_view key, std::string_view bytes, Instant expires, bool pinned, Condition condition,
             std::string_view expected);
  Status erase(std::string_view key, Condition condition, std::string_view expected);

  /// Removes the keys that `matches` picks, or all when it is null, and counts them.
  std::size_t erase_if(const std::function<bool(std::string_view key)>& matches);

  /// Keeps a decoded object beside the node's bytes and charges `size` to the table. The first one stays.
  void attach(const Node& node, const void* type, std::shared_ptr<const void> object, std::size_t size);

  /// The most that `put` takes as bytes under a short key.
  [[nodiscard]] std::size_t max_value_size() const;
  void add_stats(Stats& stats) const;
};

}  // namespace cachestore::detail
