#pragma once

// A table's own heap. With malloc the resident size reaches several times the table's bound: each thread's arena
// keeps its own peak, and a few small survivors hold pages that large values cannot use.
//
// - Most blocks are carved from regions that all threads share. A large one has a mapping of its own, and the first
//   few are borrowed from malloc, so that a tiny table costs no system call.
// - Small freed blocks wait in a cache for the thread's next writes, which then share no lock.
// - When too much of the regions is free, the sparsest are drained: the table moves what they still hold.
// - The order of locks is a shard's, a cache's, the regions'.

#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>

#include "platform/thread_slot.hpp"
#include "table/regions.hpp"
#include "table/spin_lock.hpp"

namespace cachestore::detail::table_parts {

class Heap {
 public:
  /// Tells which blocks must move, without touching most of those that need not.
  class Draining {
   public:
    explicit Draining(Heap& heap);
    /// For memory that is in use.
    [[nodiscard]] bool holds(void* memory) const {
      return filter_[bit_for(memory)] && heap_.is_draining(Block::of(memory));
    }

   private:
    [[nodiscard]] std::size_t bit_for(void* memory) const {
      return (reinterpret_cast<std::uintptr_t>(memory) >> shift_) % filter_.size();
    }

    const Heap& heap_;
    int shift_;
    std::bitset<2048> filter_;
  };

  explicit Heap(std::size_t table_size);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  /// All that it lent must have been freed.
  ~Heap() = default;

  /// At least 24 bytes and less than 4 GB, aligned to 8. Null when the system has no memory.
  void* allocate(std::size_t bytes);
  void free(void* memory);
  void empty_caches();

  [[nodiscard]] bool is_fragmented() const { return fragmented_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_draining() const { return any_draining_.load(); }
  /// Picks the regions to drain.
  void start_draining();
  /// All that they held has been moved.
  void end_draining();

  /// Huge pages spare a large table's readers a walk of the page tables. Making one can take many milliseconds, so
  /// writers never do: one of them is told, once, to have `prepare_huge_page` called in the background.
  [[nodiscard]] bool take_huge_page_request() {
    return huge_page_request_.load() && huge_page_request_.exchange(false);
  }
  void prepare_huge_page();

  /// For a fork.
  void lock();
  void unlock();

 private:
  static constexpr std::size_t largest_cached = 1024;

  struct alignas(cache_line) Cache {
    SpinLock lock;
    std::size_t bytes = 0;
    std::array<void*, (largest_cached / Block::granule) + 1> lists{};  ///< Linked through the blocks' first word.
  };

  Cache& local_cache() { return caches_[ThreadSlot::mine().index % caches_.size()]; }
  [[nodiscard]] bool is_draining(Block& block) const;
  Block* make_block(std::size_t size);
  void release(Block& block);
  void empty(Cache& cache);
  [[nodiscard]] std::size_t tolerable_waste() const;
  void review();

  std::size_t table_size_;
  std::size_t region_size_;
  std::atomic<bool> fragmented_{false};
  std::atomic<bool> any_draining_{false};
  std::atomic<bool> huge_page_request_{false};
  alignas(cache_line) SpinLock lock_;
  bool wanted_huge_page_ = false;
  std::size_t total_before_draining_ = 0;
  std::size_t stubborn_waste_ = 0;  // What draining has failed to reclaim: holes too small for any of the nodes.
  std::size_t borrowed_bytes_ = 0;  // In all, freed or not.
  std::atomic<std::size_t> mapped_bytes_{0};
  Regions regions_;
  std::array<Cache, 16> caches_;
};

}  // namespace cachestore::detail::table_parts
