#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "platform/fork.hpp"
#include "platform/wall_clock.hpp"
#include "platform/worker.hpp"
#include "table/node.hpp"
#include "table/reclamation.hpp"
#include "table/shard.hpp"

namespace cachestore::detail {

using table_parts::ReadGuard;

/// The bounded in-process map behind the memory store and the local tier. Readers take no lock.
class Table {
 public:
  Table(const MemoryConfig& limits, WallClock clock);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  /// Needs a `ReadGuard`. The node may be past `expires()`: the caller has the clock, and checks.
  [[gnu::always_inline]] [[nodiscard]] const Node* find(std::string_view key) const {
    const Hash hash = commons_.hasher(key);
    return commons_.directory.index_for(hash).find(hash, key).node;
  }

  /// Tells eviction that a caller used the node.
  void record_access(const Node& node) const { commons_.usage.record_access(node); }

  /// Both answer as `Backend::execute` does. An expired node counts as absent. A pinned node is never evicted, and
  /// does not count towards the bounds.
  Status put(std::string_view key, std::string_view bytes, Instant expires, bool pinned, Condition condition,
             std::string_view expected);
  Status put(std::string_view key, const Content& content, Instant expires, Condition condition,
             std::string_view expected) {
    return apply({key, commons_.hasher(key), content, expires, false, condition, expected});
  }
  Status erase(std::string_view key, Condition condition, std::string_view expected);

  /// False, and nothing is pledged, when the key has a node or another pledge.
  bool pledge(Pledge& pledge);
  /// Redeems the key's pledge, if it has one, for a reader that must see leases.
  void reveal(std::string_view key) { const auto lock = lock_key(commons_.hasher(key)); }
  /// Puts an unpinned node in the pledge's place. A conflict means that the pledge was redeemed, or a fork left it
  /// behind.
  Status fulfil(const Pledge& pledge, const Content& content, Instant expires) {
    return apply({.key = pledge.key, .hash = pledge.hash, .content = content, .expires = expires, .fulfils = &pledge});
  }
  /// False where `fulfil` would meet a conflict.
  bool withdraw(const Pledge& pledge);

  /// Removes the keys that `matches` picks, or all when it is null, and counts them.
  std::size_t erase_if(const std::function<bool(std::string_view key)>& matches);

  /// Keeps a decoded object beside the node's bytes and charges `size` to the table. The first one stays. It is
  /// dropped when the node has left the table, or could not fit with it. Needs the guard that found the node.
  void attach(const Node& node, const void* type, std::shared_ptr<const void> object, std::size_t size);

  /// The most that `put` takes as bytes under a short key.
  [[nodiscard]] std::size_t max_value_size() const;
  void add_stats(Stats& stats) const;

 private:
  using Commons = table_parts::Commons;
  using Hash = table_parts::Hash;
  using Index = table_parts::Index;
  using Shard = table_parts::Shard;
  using Unlinked = table_parts::Unlinked;

  /// Owns the list of shards.
  struct Shards {
    explicit Shards(Commons& commons) : first(commons) {}
    Shards(const Shards&) = delete;
    Shards& operator=(const Shards&) = delete;
    ~Shards();

    Shard first;
  };

  struct Write {
    std::string_view key;
    Hash hash;
    const Content& content;
    Instant expires;
    bool pinned = false;
    Condition condition = Condition::none;
    std::string_view expected{};
    const Pledge* fulfils = nullptr;
  };

  Status apply(const Write& write);

  [[nodiscard]] std::unique_lock<Shard> lock_shard(Hash hash);
  /// The same, once any pledge of that key is redeemed.
  [[nodiscard]] std::unique_lock<Shard> lock_key(Hash hash);
  /// Also unlocks the shard.
  void redeem(std::unique_lock<Shard>& lock);
  /// Settles and unlocks a shard, and retires what was unlinked from it.
  void finish(std::unique_lock<Shard>& lock, Unlinked& unlinked);

  /// The time, or else the start of time when nothing can have expired, which is much cheaper to know.
  [[nodiscard]] Instant time_for_expiry() const;
  [[nodiscard]] bool is_expiry_due(Instant now) const { return commons_.schedule.earliest() <= now; }
  void expire(Instant now, std::size_t sweeps);

  void make_room(Instant now, const Node* spared);
  Shard& next_crowded_shard();
  bool evict_from(Shard& shard, const Node* spared);

  [[nodiscard]] bool is_compaction_due() const {
    return compaction_cursor_.load() != nullptr || commons_.heap.is_fragmented();
  }
  void compact(std::size_t steps);
  /// Frees what garbage it can, and the regions that only garbage holds. False when some is left.
  bool flush();

  void tidy_by(Instant moment);
  void wake_worker(Millis delay);
  std::optional<Millis> tidy();

  void lock_all();
  void unlock_all();
  void resume_in_child();

  Commons commons_;
  WallClock clock_;
  std::atomic<Instant> tidy_due_{forever};
  std::atomic<Shard*> compaction_cursor_{nullptr};
  mutable Shards shards_{commons_};
  alignas(cache_line) std::atomic<Shard*> eviction_cursor_{&shards_.first};
  table_parts::Reclaimer reclaimer_;
  ForkHooks fork_hooks_{[this] { lock_all(); }, [this] { unlock_all(); }, [this] { resume_in_child(); }};
  Worker worker_{[this] { return tidy(); }};
};

}  // namespace cachestore::detail
