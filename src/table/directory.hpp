#pragma once

// The directory leads from a hash to its shard, by extendible hashing.
//
// - A shard of depth d owns the hashes that start with its d bits, and fills that range of the directory's entries.
// - A shard that grows splits in two, so growth never handles more than one shard's keys at once. Shards never merge.
// - An entry changes only under the lock of the shard that it names. A writer that has locked a shard therefore checks
//   that the shard still owns its hash, and then needs nothing more.
// - Outgrown levels are kept, as together they are smaller than the newest. They are never changed, so one may only be
//   followed to an index by a reader whose guard began before it loaded the level.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "platform/thread_slot.hpp"
#include "table/hash.hpp"
#include "table/index.hpp"
#include "table/spin_lock.hpp"

namespace cachestore::detail::table_parts {

class Shard;

/// The hashes that start with `depth` given bits.
struct HashRange {
  std::uint32_t prefix = 0;
  std::uint32_t depth = 0;

  [[nodiscard]] bool contains(Hash hash) const { return hash.prefix(depth) == prefix; }
  [[nodiscard]] HashRange half(std::uint32_t which) const { return {(2 * prefix) + which, depth + 1}; }
};

class Directory {
 public:
  Directory();

  /// Needs a `ReadGuard`, unless it is only for a prefetch.
  [[nodiscard]] Index index_for(Hash hash) const { return entry_for(hash).index.load(); }
  /// The shard that owned the hash a moment ago.
  [[nodiscard]] Shard& shard_for(Hash hash) const { return *entry_for(hash).shard.load(); }

  /// Makes room for ranges of this depth, so that `publish` cannot fail.
  void reserve(std::uint32_t depth);
  void publish(HashRange range, Shard& shard, Index index);

 private:
  struct Entry {
    std::atomic<Index> index;
    std::atomic<Shard*> shard;
  };

  struct Level {
    std::uint32_t depth;
    std::vector<Entry> entries;
  };

  [[nodiscard]] const Entry& entry_for(Hash hash) const {
    const Level* const level = newest_.load();
    return level->entries[hash.prefix(level->depth)];
  }

  std::atomic<Level*> newest_;
  SpinLock lock_;
  std::vector<std::unique_ptr<Level>> levels_;
};

}  // namespace cachestore::detail::table_parts
