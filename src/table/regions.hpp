#pragma once

// Regions are equal, aligned stretches of memory from the system, carved into blocks of any size.
//
// - The blocks of a region lie end to end, and no two free ones are neighbours. Free blocks are listed by size, and
//   one that fits closely is found in constant time.
// - A draining region lends nothing more: its free blocks are neither listed nor joined.
// - A region goes back to the system when its last block is freed, except that one is kept for the next allocation.
// - Nothing here takes a lock; the heap does.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

// Only a compiler that has its sanitizers installed has this header.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace cachestore::detail::table_parts {

/// Precedes all memory that the heap lends.
struct Block {
  enum class Kind : std::uint8_t { carved, free, mapped, borrowed };

  static constexpr std::size_t granule = 16;
  static constexpr std::size_t least_size = 32;

  /// The size of the block that holds this many bytes.
  static constexpr std::size_t size_for(std::size_t bytes) {
    return (bytes + sizeof(Block) + granule - 1) & ~(granule - 1);
  }
  static Block& of(void* memory) { return *(static_cast<Block*>(memory) - 1); }

  [[nodiscard]] void* memory() { return this + 1; }
  [[nodiscard]] std::size_t size() const { return size_and_kind & ~(granule - 1); }
  [[nodiscard]] Kind kind() const { return static_cast<Kind>(size_and_kind % granule); }
  void set(std::size_t size, Kind kind) {
    size_and_kind = static_cast<std::uint32_t>(size) | static_cast<std::uint32_t>(kind);
  }

  /// Tell AddressSanitizer whether the memory is lent. Room for a list's links always stays open.
  void poison() { ASAN_POISON_MEMORY_REGION(this + 3, size() - (3 * sizeof(Block))); }
  void unpoison() { ASAN_UNPOISON_MEMORY_REGION(this, size()); }

  std::uint32_t size_and_kind;
  std::uint32_t previous_size;  ///< Zero for a region's first block.
};

/// Memory from the system; null when it has none. An `alignment` of zero means any page.
void* map_memory(std::size_t size, std::size_t alignment);
void unmap_memory(void* memory, std::size_t size);

class Regions {
 public:
  static constexpr std::size_t largest_region = std::size_t{2} << 20;

  explicit Regions(std::size_t region_size) : region_size_(region_size) {}
  Regions(const Regions&) = delete;
  Regions& operator=(const Regions&) = delete;
  ~Regions();

  [[nodiscard]] std::size_t region_size() const { return region_size_; }
  [[nodiscard]] bool empty() const { return active_.empty(); }
  /// Both leave out draining regions.
  [[nodiscard]] std::size_t total_bytes() const { return active_.size() * region_size_; }
  [[nodiscard]] std::size_t free_bytes() const { return free_bytes_; }

  /// Null when the system has no memory.
  Block* carve(std::size_t size);
  /// Returns a region that the caller must unmap, or null.
  [[nodiscard]] void* free(Block& block);

  /// Whether another region will soon be needed, and had better be a huge page.
  [[nodiscard]] bool wants_huge_page() const;
  /// Takes an unused region. Returns one that the caller must unmap, or null.
  [[nodiscard]] void* offer(void* region) { return std::exchange(spare_, region); }

  void drain_sparsest();
  [[nodiscard]] std::span<void* const> draining() const { return draining_; }
  /// For a carved block that is in use. It needs no lock.
  [[nodiscard]] bool is_draining(Block& block) const;

 private:
  struct Header;
  struct FreeBlock;

  static constexpr std::size_t list_count = 256;

  [[nodiscard]] Header& region_of(void* address) const;
  [[nodiscard]] Block* next_of(Block& block) const;
  [[nodiscard]] FreeBlock* find_fit(std::size_t size) const;
  bool grow();
  void enlist(void* address, std::size_t size);
  void delist(Block& block);

  std::size_t region_size_;
  std::size_t free_bytes_ = 0;
  void* spare_ = nullptr;
  std::array<std::uint64_t, list_count / 64> occupied_{};
  std::array<FreeBlock*, list_count> lists_{};
  std::vector<void*> active_;
  std::vector<void*> draining_;
};

}  // namespace cachestore::detail::table_parts
