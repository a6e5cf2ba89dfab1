#pragma once

// Eviction, for one shard.
//
// - A new key waits in a queue, the window. If it is hit there it moves on to the main area; if not it is evicted.
// - The main area has no order. Its victim is the coldest of a sample, where coldness is age discounted by uses.
// - An evicted key that returns goes straight to the main area, but only if it has proved warmer than that area's
//   victims. So a scan or a loop cannot flush it.
// - Keys that return just after their eviction show what a little more room would have gained. They move the border
//   between the two areas towards their own, and the worth of a use towards keys like themselves.
// - Each unpinned node is counted in one area, and if that is the window then its hash is queued. The queue may also
//   hold hashes of keys that have gone. Replacing a node is a use of its key, and keeps its area.

#include <cstddef>
#include <cstdint>

#include "table/directory.hpp"
#include "table/hash.hpp"
#include "table/history.hpp"
#include "table/index.hpp"
#include "table/node.hpp"
#include "table/ring.hpp"
#include "table/usage.hpp"

namespace cachestore::detail::table_parts {

class Eviction {
 public:
  struct Victim {
    Index::Position at;
    Hash hash{};
  };

  Eviction(const Hasher& hasher, UsageClock& clock) : hasher_(hasher), clock_(clock) {}

  /// A node is about to be linked, in place of `old` when that is not null. A key arrives when it is first unpinned.
  void add(Index index, HashRange range, Hash hash, Node& node, Node* old);
  /// A key is being loaded. Meanwhile, fetches the memory that its arrival will need.
  void expect(Index index, Hash hash) const;
  /// A node is being unlinked.
  void remove(Node& node) { count(node, -1); }

  /// Picks a node that the caller must unlink. It is neither pinned nor `spared`, and is none when all are.
  Victim choose(Index index, const Node* spared);

  /// Hands the part that concerns `range` to a new shard's policy, which has then to `adopt` the nodes.
  void split(HashRange range, Eviction& other);
  void adopt(Node& node) { count(node, 1); }

 private:
  void count(Node& node, int change) {
    if (!node.marks().pinned) {
      (node.marks().area == Node::Area::window ? window_count_ : main_count_) += static_cast<std::uint32_t>(change);
    }
  }

  [[nodiscard]] std::uint32_t total() const { return window_count_ + main_count_; }
  [[nodiscard]] std::uint32_t window_target() const;
  [[nodiscard]] float coldness(Usage usage, unsigned now) const;

  void admit(Index index, HashRange range, Hash hash, Node& node);
  bool is_warm(Index index, Usage usage, unsigned now);
  void adapt(const History::Memory& memory, bool warm);
  void promote(Node& node);
  Victim pop_window(Index index);
  Victim choose_in_window(Index index, const Node* spared, std::uint32_t keep);
  Victim choose_in_main(Index index, const Node* spared);
  Index::Position sample_main(Index index, const Node* spared);

  std::uint32_t window_count_ = 0;
  std::uint32_t main_count_ = 0;
  std::uint16_t hand_ = 0;
  std::uint16_t arrivals_ = 0;  // In this tick.
  std::uint8_t arrivals_since_eviction_ = 0;
  std::uint8_t trust_ = 0;  // How many more times `victim_coldness_` may be used without a new sample.
  float window_share_ = 0.02F;
  float use_worth_ = 1;
  float victim_coldness_ = 0;  // Running means for the main area.
  float victim_uses_ = 1;
  Ring<Hash> window_;
  History history_;
  const Hasher& hasher_;
  UsageClock& clock_;
};

}  // namespace cachestore::detail::table_parts
