#pragma once

// Expiry finds expired nodes without a list or heap of nodes, at two bytes an entry.
//
// - Each bucket has a deadline, before which none of its nodes expires. So has each shard, for its buckets, and the
//   table, for its shards. A write lowers them as needed, which is seldom; removing a node leaves them as they are.
// - A sweep looks only into buckets whose deadline has come, and makes their deadlines exact again.
// - A shard's deadline changes under the shard's lock, and the schedule's lock is only ever taken inside that one.

#include <algorithm>
#include <atomic>
#include <concepts>
#include <set>
#include <utility>

#include <cachestore/time.hpp>

#include "platform/thread_slot.hpp"
#include "table/index.hpp"
#include "table/reclamation.hpp"
#include "table/spin_lock.hpp"

namespace cachestore::detail::table_parts {

class Shard;

/// The shards in the order of their deadlines.
class ExpirySchedule {
 public:
  /// No node of the table expires before this.
  [[nodiscard]] Instant earliest() const { return earliest_.load(); }
  [[nodiscard]] Shard& earliest_shard() const { return *earliest_shard_.load(); }

  /// Enters a new shard, with no deadline.
  void add(Shard& shard);
  void move(Shard& shard, Instant from, Instant to);

 private:
  void publish();

  std::atomic<Instant> earliest_{forever};
  std::atomic<Shard*> earliest_shard_{nullptr};
  SpinLock lock_;
  std::set<std::pair<Instant, Shard*>> order_;
};

/// Lowers a bucket's deadline for a node that has just been put there.
inline void cover_expiry(Index index, Index::Position at) {
  Instant& deadline = index.deadlines()[at.bucket];
  if (at.node->expires() < deadline) deadline = at.node->expires();
}

/// Hands expired nodes to `remove` until `unlinked` is full, and returns the shard's new deadline.
template <std::invocable<Index::Position> Remove>
Instant sweep_expired(Index index, Instant now, const Unlinked& unlinked, Remove remove) {
  const auto deadlines = index.deadlines();
  Instant earliest = forever;
  for (std::size_t bucket = 0; bucket < deadlines.size(); ++bucket) {
    if (deadlines[bucket] <= now && !unlinked.is_full()) {
      deadlines[bucket] = forever;
      index.for_each_in(bucket, [&](Index::Position at) {
        if (at.node->expires() <= now) {
          remove(at);
        } else {
          cover_expiry(index, at);
        }
      });
    }
    earliest = std::min(earliest, deadlines[bucket]);
  }
  return earliest;
}

}  // namespace cachestore::detail::table_parts
