#pragma once

// Reclamation by epochs: when memory that readers reach without a lock may be freed.
//
// - A reader announces the current epoch before it loads any pointer, and withdraws it after its last use of one.
// - A writer unlinks memory and then retires it. Retired memory is sealed in batches, and each seal starts an epoch.
// - A reader that announced that epoch or a later one began after the unlinking, and cannot hold the memory. So a
//   batch is safe to free once no older epoch is announced.
// - Freeing runs users' destructors, so it happens under no lock.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/thread_slot.hpp"
#include "table/node.hpp"
#include "table/ring.hpp"
#include "table/spin_lock.hpp"

namespace cachestore::detail::table_parts {

struct alignas(cache_line) Epoch {
  std::atomic<std::uint64_t> number{1};
};

inline constinit Epoch current_epoch;

/// While a thread holds one, no node that it finds is freed. They nest, and take no lock.
class ReadGuard {
 public:
  ReadGuard() : announced_(ThreadSlot::mine().epoch), outer_(announced_.load(std::memory_order_relaxed)) {
    if (outer_ == 0) [[likely]] {
      announced_.store(current_epoch.number.load());
    }
  }
  ReadGuard(const ReadGuard&) = delete;
  ReadGuard& operator=(const ReadGuard&) = delete;
  ~ReadGuard() { announced_.store(outer_, std::memory_order_release); }

 private:
  std::atomic<std::uint64_t>& announced_;
  std::uint64_t outer_;
};

/// A thread that holds memory back has most likely lost its core, so a writer offers its own. It does not if it is
/// reading itself, nor after some milliseconds of that, as the other is then just slow. `stalls` counts from 1.
inline bool may_give_way(unsigned stalls) { return stalls <= 32 && ThreadSlot::mine().epoch.load() == 0; }
void give_way(unsigned stalls);

/// Memory that no new reader can reach: a node, or else plain memory from the heap.
struct Garbage {
  void* memory;
  std::size_t size : 63;
  bool is_node : 1;

  void free(Heap& heap) const;
};

/// What one hold of a lock has unlinked.
class Unlinked {  // NOLINT(*-member-init): only the first `count_` items are read.
 public:
  void add(Node& node) { items_[count_++] = {.memory = &node, .size = node.charge(), .is_node = true}; }
  void add(const Garbage& garbage) { items_[count_++] = garbage; }

  /// Whether a loop must stop adding. That leaves room for the rest of a bucket, and for an index.
  [[nodiscard]] bool is_full() const { return count_ >= enough; }
  [[nodiscard]] std::span<const Garbage> items() const { return {items_.data(), count_}; }

 private:
  static constexpr std::size_t enough = 64;

  std::size_t count_ = 0;
  std::array<Garbage, enough + 16> items_;
};

/// Holds one table's garbage until it is safe to free.
class Reclaimer {
 public:
  /// Garbage is kept to a small share of `table_size`, unless a reader stalls.
  Reclaimer(Heap& heap, std::size_t table_size);
  Reclaimer(const Reclaimer&) = delete;
  Reclaimer& operator=(const Reclaimer&) = delete;
  ~Reclaimer();

  /// Also frees about as much older garbage. False when so much is left that a `flush` should follow some time.
  bool retire(const Unlinked& unlinked);
  /// Frees all that no reader may hold. False when some is left.
  bool flush();

  /// For a fork.
  void lock();
  void unlock();

 private:
  /// A queue of garbage: first what is safe, then one sealed batch, then the open batch.
  struct alignas(cache_line) Stripe {
    SpinLock lock;
    std::uint8_t stalls = 0;
    std::uint32_t safe = 0;
    std::uint32_t sealed = 0;
    std::uint64_t sealed_epoch = 0;
    std::size_t bytes = 0;
    Ring<Garbage> queue;

    void advance();
    void take_safe(std::size_t most, Unlinked& taken);
  };

  void free_all(const Unlinked& taken);

  Heap& heap_;
  std::size_t batch_bytes_;
  std::array<Stripe, 16> stripes_;  // Each thread keeps to one, and so mostly has its cache lines to itself.
};

}  // namespace cachestore::detail::table_parts
