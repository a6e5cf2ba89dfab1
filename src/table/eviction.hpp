#pragma once

// Eviction, for one shard. New keys wait in a small queue, the window; those used again move on to the main area.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "table/directory.hpp"
#include "table/hash.hpp"
#include "table/index.hpp"
#include "table/node.hpp"
#include "table/ring.hpp"

namespace cachestore::detail {

/// Time as eviction sees it: it moves as new keys arrive.
class UsageClock {
 public:
  void record_access(const Node& node) const {
    if (node.usage().load(std::memory_order_relaxed) == 0) node.usage().store(1, std::memory_order_relaxed);
  }
};

class Eviction {
 public:
  Eviction(const Hasher& hasher, UsageClock& clock) : hasher_(hasher), clock_(clock) {}

  /// A node has been linked, in place of `old` when that is not null.
  void add(Index index, HashRange range, Hash hash, Node& node, Node* old);
  /// A node is being unlinked.
  void remove(Node& node);

  struct Victim {
    Index::Position at;
    Hash hash{};
  };

  /// The node to evict next, which is neither pinned nor `spared`; none when there is no such node.
  Victim choose(Index index, const Node* spared);

  /// Hands the part that concerns `range` to a new shard's policy, which has then to `adopt` the nodes.
  void split(HashRange range, Eviction& other);
  void adopt(Node& node);

 private:
  Victim pop_window(Index index);
  Victim sample_main(Index index, const Node* spared);
  void promote(Node& node);

  const Hasher& hasher_;
  UsageClock& clock_;
  Ring<Hash> window_;
  std::uint32_t window_count_ = 0;
  std::uint32_t main_count_ = 0;
  std::uint32_t hand_ = 0;
};

}  // namespace cachestore::detail
