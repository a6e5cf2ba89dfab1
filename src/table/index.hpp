#pragma once

// The index of one shard: an open-addressed array of buckets, which readers search without a lock.
//
// - A bucket is one cache line: seven nodes, a byte of hash for each, and a count of the keys that passed it by
//   because it was full. A search ends at the first bucket that no key has passed, so there are no tombstones.
// - A key never moves within an array, and a write replaces its node in one store. So a search finds every key that is
//   present from its start to its end.
// - An array is never resized. The shard builds another, and the old one stays as it was until its readers have left.
// - One writer at a time, who holds the shard's lock.

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "platform/thread_slot.hpp"
#include "table/hash.hpp"
#include "table/node.hpp"
#include "table/prefetch.hpp"
#include "table/reclamation.hpp"

namespace cachestore::detail::table_parts {

/// A handle that owns nothing and fits in a word, so that it can be published in one store.
class Index {
 public:
  static constexpr std::size_t bucket_slots = 7;

  struct alignas(cache_line) Bucket {
    std::atomic<std::uint64_t> control;  ///< A tag for each slot, zero when empty; the count is the top byte.
    std::array<std::atomic<Node*>, bucket_slots> nodes;
  };

  /// Where a node is; `node` is null when there is none.
  struct Position {
    Node* node = nullptr;
    std::uint32_t bucket = 0;
    std::uint32_t slot = 0;
  };

  /// The most nodes that an index can be made for.
  static constexpr std::size_t max_count = 2560;

  /// An empty array for `count` nodes and some growth.
  static Index make(Heap& heap, std::size_t count);
  /// The array's memory, without the nodes.
  [[nodiscard]] Garbage memory() const;

  /// Whether `count` nodes leave the array neither slow nor wasteful.
  [[nodiscard]] bool suits(std::size_t count) const {
    const std::size_t buckets = bucket_count();
    return 2 * count <= 11 * buckets && (count >= 2 * buckets || buckets <= 2 * step);
  }

  /// The first node with the hash's tag that `accepts` takes.
  template <std::predicate<Node&> Accept>
  [[gnu::always_inline]] [[nodiscard]] Position search(Hash hash, Accept accepts) const {
    const std::size_t count = bucket_count();
    std::size_t at = hash.place(count);
    for (std::size_t left = count; left != 0; --left, at = after(at)) {
      const Bucket& bucket = buckets()[at];
      const std::uint64_t control = bucket.control.load();
      for (std::uint64_t found = tag_matches(control, hash); found != 0; found &= found - 1) {
        const std::uint32_t slot = first_slot(found);
        Node* const node = bucket.nodes[slot].load();
        if (node != nullptr && accepts(*node)) [[likely]] {
          return {.node = node, .bucket = static_cast<std::uint32_t>(at), .slot = slot};
        }
      }
      if (control < passed_once) break;
    }
    return {};
  }

  [[gnu::always_inline]] [[nodiscard]] Position find(Hash hash, std::string_view key) const {
    // The first look settles nine searches in ten, and without the loops it is short enough to inline.
    const auto at = static_cast<std::uint32_t>(hash.place(bucket_count()));
    const Bucket& bucket = buckets()[at];
    const std::uint64_t control = bucket.control.load();
    if (const std::uint64_t found = tag_matches(control, hash); found != 0) [[likely]] {
      const std::uint32_t slot = first_slot(found);
      Node* const node = bucket.nodes[slot].load();
      // The bytes that follow the key then arrive with it, not after it.
      prefetch_to_read(node, cache_line);
      prefetch_to_read(node, 2 * cache_line);
      if (node != nullptr && node->has_key(key)) [[likely]] {
        return {.node = node, .bucket = at, .slot = slot};
      }
    } else if (control < passed_once) {
      return {};
    }
    return find_anywhere(*this, hash, key);
  }

  /// Starts to load the hash's bucket, for a change.
  void prefetch(Hash hash) const { prefetch_to_write(buckets() + hash.place(bucket_count())); }

  /// Starts to load the node that most likely has this hash.
  void prefetch_candidate(Hash hash) const {
    const Bucket& bucket = buckets()[hash.place(bucket_count())];
    const std::uint64_t found = tag_matches(bucket.control.load(), hash);
    if (found != 0) prefetch_to_read(bucket.nodes[first_slot(found)].load());
  }

  /// The key must be absent, and the array must have room.
  Position insert(Hash hash, Node& node) const;
  void replace(Position at, Node& node) const {
    buckets()[at.bucket].nodes[at.slot].store(&node, std::memory_order_release);
  }
  void remove(Hash hash, Position at) const;

  /// For the writer. The visitor may remove the node that it is given.
  template <std::invocable<Position> Visit>
  void for_each_in(std::size_t at, Visit visit) const {
    const Bucket& bucket = buckets()[at];
    for (std::uint64_t used = bucket.control.load() & high_bits; used != 0; used &= used - 1) {
      const std::uint32_t slot = first_slot(used);
      visit(Position{.node = bucket.nodes[slot].load(), .bucket = static_cast<std::uint32_t>(at), .slot = slot});
    }
  }

  template <std::invocable<Position> Visit>
  void for_each(Visit visit) const {
    for (std::size_t at = 0; at < bucket_count(); ++at) {
      prefetch_nodes(after(after(at)));
      for_each_in(at, visit);
    }
  }

  void prefetch_nodes(std::size_t at) const {
    for (const auto& node : buckets()[at].nodes) prefetch_to_read(node.load(std::memory_order_relaxed));
  }

  [[nodiscard]] std::size_t bucket_count() const { return (size_code() + 1) * step; }
  [[nodiscard]] std::size_t after(std::size_t at) const { return at + 1 < bucket_count() ? at + 1 : 0; }

  /// For each bucket, a moment before which none of its nodes expires. Only the writer uses them.
  [[nodiscard]] std::span<Instant> deadlines() const {
    return {reinterpret_cast<Instant*>(buckets() + bucket_count()), bucket_count()};
  }

 private:
  static constexpr std::size_t step = 8;
  static constexpr std::uint64_t low_bits = 0x01'0101'0101'0101;
  static constexpr std::uint64_t high_bits = low_bits << 7;
  static constexpr std::uint64_t passed_once = std::uint64_t{1} << 56;

  // The lowest mark is exact. A higher one may be false, which costs a look at a node.
  static std::uint64_t tag_matches(std::uint64_t control, Hash hash) {
    const std::uint64_t differences = control ^ (hash.tag() * low_bits);
    return (differences - low_bits) & ~differences & high_bits;
  }

  static Position find_anywhere(Index index, Hash hash, std::string_view key);

  static std::uint32_t first_slot(std::uint64_t marks) {
    return static_cast<std::uint32_t>(std::countr_zero(marks)) / 8;
  }

  [[nodiscard]] std::size_t size_code() const { return reinterpret_cast<std::uintptr_t>(tagged_) % cache_line; }
  [[nodiscard]] Bucket* buckets() const { return reinterpret_cast<Bucket*>(tagged_ - size_code()); }

  // The array's address plus a code for its size, which spares each search a cache miss.
  std::byte* tagged_ = nullptr;
};

}  // namespace cachestore::detail::table_parts
