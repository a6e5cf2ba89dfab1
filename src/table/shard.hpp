#pragma once

// A shard is the keys of one range of hashes, with the lock that their writers share.
//
// - Every node in the index is counted, has its expiry covered, and is known to the eviction policy.
// - Pinned nodes are outside the bounds: a load that fails, or a huge batch of loads, pushes nothing out.
// - No user code runs under the lock, and nobody holds two shards' locks but `fork`, and a split for its new half.
// - Shards form a list in the order of their hashes, which changes only under the lock of the one before.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <cachestore/config.hpp>
#include <cachestore/events.hpp>

#include "platform/random.hpp"
#include "platform/thread_slot.hpp"
#include "table/budget.hpp"
#include "table/directory.hpp"
#include "table/eviction.hpp"
#include "table/expiry.hpp"
#include "table/hash.hpp"
#include "table/index.hpp"
#include "table/pledge.hpp"
#include "table/reclamation.hpp"
#include "table/spin_lock.hpp"

namespace cachestore::detail::table_parts {

/// What the shards of one table have in common.
struct Commons {
  explicit Commons(const MemoryConfig& limits) : budget(limits), heap(limits.size) {}

  Hasher hasher{random_bits()};
  Directory directory;
  UsageClock usage;
  alignas(cache_line) ExpirySchedule schedule;
  Budget budget;
  Heap heap;
};

/// All but `next` and `crowding` need the lock.
class alignas(cache_line) Shard {
 public:
  /// A table's first shard, which owns every hash.
  explicit Shard(Commons& commons);
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  ~Shard();

  /// Starts to load what a write will change. It needs no lock.
  void prefetch() const { prefetch_to_write(this, 3 * cache_line); }

  void lock() { lock_.lock(); }
  void unlock() { lock_.unlock(); }

  [[nodiscard]] bool owns(Hash hash) const { return range_.contains(hash); }
  [[nodiscard]] Index index() const { return index_; }
  /// The table deletes those that follow the first.
  [[nodiscard]] Shard* next() const { return next_.load(); }
  /// How many unpinned entries the table would hold, were it everywhere as full as here.
  [[nodiscard]] std::size_t crowding() const { return crowding_.load(std::memory_order_relaxed); }

  /// Puts a node where `find` found its key, or did not.
  void link(Hash hash, Index::Position found, Node::Owner node, Unlinked& unlinked);
  void unlink(Hash hash, Index::Position at, Unlinked& unlinked);
  void attach(Node& node, std::unique_ptr<Node::Attachment> attachment);

  [[nodiscard]] const Pledge* pledge() const { return pledge_; }
  /// The shard has no pledge, and no node for its key.
  void hold(Pledge& pledge);
  void drop_pledge() { pledge_ = nullptr; }
  /// Links the pledge's node, if there is a pledge.
  void redeem(Unlinked& unlinked);

  /// Evicts a few nodes while the table is past a bound, and counts them. Never `spared`, which may be dangling.
  std::size_t evict(const Node* spared, Unlinked& unlinked);
  /// Whether this shard may make room for its own write, which it may unless it has clearly less than its share.
  [[nodiscard]] bool has_its_share() const;
  /// Removes some expired nodes.
  void expire(Instant now, Unlinked& unlinked);

  /// Moves some nodes, and at last the index, out of draining regions. True when none is left to move.
  bool evacuate(Unlinked& unlinked);

  /// Ends every change: reports to the budget, and resizes or splits. Positions and `owns` may not hold afterwards.
  void settle(Unlinked& unlinked);

  void add_stats(Stats& stats) const;

 private:
  Shard(Commons& commons, HashRange range, std::size_t count);

  void count_in(Node& node);
  void count_out(Node& node);
  void set_deadline(Instant deadline);
  void report();
  void rebuild(Unlinked& unlinked);
  void split(Unlinked& unlinked);
  void divide(Shard& upper, Index lower, Unlinked& unlinked) noexcept;

  // What most writes change comes first, to share as few cache lines as it can.
  SpinLock lock_;
  std::uint32_t count_ = 0;
  Pledge* pledge_ = nullptr;
  Budget::Account account_;
  std::size_t pinned_bytes_ = 0;
  std::uint64_t evictions_ = 0;
  std::atomic<std::size_t> crowding_{0};
  Eviction eviction_;
  Commons& commons_;
  HashRange range_;
  Index index_;
  Instant deadline_ = forever;
  std::atomic<Shard*> next_{nullptr};
};

}  // namespace cachestore::detail::table_parts
