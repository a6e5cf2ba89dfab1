#include "table/heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace cachestore::detail::table_parts {
namespace {

constexpr std::size_t most_borrowed = std::size_t{32} << 10;
constexpr std::size_t most_cached = std::size_t{32} << 10;

void*& link_in(void* memory) { return *static_cast<void**>(memory); }

}  // namespace

Heap::Draining::Draining(Heap& heap) : heap_(heap), shift_(std::countr_zero(heap.region_size_)) {
  const std::lock_guard lock(heap.lock_);
  for (void* region : heap.regions_.draining()) filter_.set(bit_for(region));
}

Heap::Heap(std::size_t table_size)
    : table_size_(table_size),
      region_size_(std::clamp(std::bit_floor(table_size / 64), Regions::largest_region / 8, Regions::largest_region)),
      regions_(region_size_) {}

void* Heap::allocate(std::size_t bytes) {
  const std::size_t size = Block::size_for(bytes);
  Block* block = nullptr;
  if (size <= largest_cached) {
    Cache& cache = local_cache();
    const std::lock_guard lock(cache.lock);
    if (void*& first = cache.lists[size / Block::granule]; first != nullptr) {
      block = &Block::of(std::exchange(first, link_in(first)));
      cache.bytes -= size;
    }
  }
  if (block == nullptr) block = make_block(size);
  if (block == nullptr) return nullptr;
  block->unpoison();
  return block->memory();
}

Block* Heap::make_block(std::size_t size) {
  const auto label = [size](void* memory, Block::Kind kind) {
    auto* const block = static_cast<Block*>(memory);
    if (block != nullptr) block->set(size, kind);
    return block;
  };
  if (size > region_size_ / 8) {
    Block* const block = label(map_memory(size, 0), Block::Kind::mapped);
    if (block != nullptr) mapped_bytes_ += size;
    return block;
  }
  const std::lock_guard lock(lock_);
  if (borrowed_bytes_ + size <= most_borrowed) {
    borrowed_bytes_ += size;
    return label(std::malloc(size), Block::Kind::borrowed);
  }
  Block* const block = regions_.carve(size);
  review();
  return block;
}

void Heap::free(void* memory) {
  Block& block = Block::of(memory);
  const std::size_t size = block.size();
  if (block.kind() == Block::Kind::borrowed) return std::free(&block);
  if (block.kind() == Block::Kind::mapped) {
    mapped_bytes_ -= size;
    return unmap_memory(&block, size);
  }
  block.poison();
  if (size > largest_cached) return release(block);
  Cache& cache = local_cache();
  const std::lock_guard lock(cache.lock);
  // Asked under the cache's lock, or the block could slip in just after the cache was emptied for a drain.
  if (any_draining_.load() && is_draining(block)) return release(block);
  if (cache.bytes > most_cached) empty(cache);
  link_in(memory) = std::exchange(cache.lists[size / Block::granule], memory);
  cache.bytes += size;
}

bool Heap::is_draining(Block& block) const {
  return block.kind() == Block::Kind::carved && regions_.is_draining(block);
}

void Heap::release(Block& block) {
  std::unique_lock lock(lock_);
  void* const emptied = regions_.free(block);
  review();
  lock.unlock();
  if (emptied != nullptr) unmap_memory(emptied, region_size_);
}

void Heap::empty(Cache& cache) {
  if (std::exchange(cache.bytes, 0) == 0) return;
  for (void*& first : cache.lists) {
    while (first != nullptr) release(Block::of(std::exchange(first, link_in(first))));
  }
}

void Heap::empty_caches() {
  for (Cache& cache : caches_) {
    const std::lock_guard lock(cache.lock);
    empty(cache);
  }
}

std::size_t Heap::tolerable_waste() const {
  // Moving nodes is work, so it waits until the table is near its bound or the regions are half empty.
  const std::size_t used = regions_.total_bytes() - regions_.free_bytes();
  const std::size_t room = table_size_ - std::min(table_size_, used + mapped_bytes_.load(std::memory_order_relaxed));
  return region_size_ + std::max({used / 12, std::min(used, room), stubborn_waste_});
}

void Heap::review() {
  // Every write reads these, so they are stored only when they change.
  const auto update = [](std::atomic<bool>& flag, bool value) {
    if (flag.load() != value) flag = value;
  };
  stubborn_waste_ = std::min(stubborn_waste_, regions_.free_bytes());
  update(fragmented_, regions_.free_bytes() > tolerable_waste());
  update(any_draining_, !regions_.draining().empty());
  const bool wants = regions_.wants_huge_page();
  if (!std::exchange(wanted_huge_page_, wants) && wants) huge_page_request_ = true;
}

void Heap::prepare_huge_page() {
  std::unique_lock lock(lock_);
  if (!regions_.wants_huge_page()) return;
  lock.unlock();
  void* const region = map_memory(region_size_, region_size_);
  if (region == nullptr) return;
  madvise(region, region_size_, MADV_HUGEPAGE);
  *static_cast<volatile char*>(region) = 0;
  lock.lock();
  void* const unwanted = regions_.offer(region);
  review();
  lock.unlock();
  if (unwanted != nullptr) unmap_memory(unwanted, region_size_);
}

void Heap::start_draining() {
  constexpr std::size_t most_at_once = 16;
  std::unique_lock lock(lock_);
  if (!is_fragmented()) return;
  total_before_draining_ = regions_.total_bytes();
  // The free space that remains must take in what the drained regions hold.
  const std::size_t count = std::clamp<std::size_t>(regions_.free_bytes() * 3 / 4 / region_size_, 1, most_at_once);
  for (std::size_t i = 0; i < count; ++i) {
    regions_.drain_sparsest();
    review();
  }
  lock.unlock();
  empty_caches();
}

void Heap::end_draining() {
  const std::lock_guard lock(lock_);
  // Packing leaves less than the largest block free in each region, so more than that has another cause.
  const std::size_t total = regions_.total_bytes();
  if (total >= total_before_draining_ && regions_.free_bytes() <= (total / 8) + region_size_) {
    stubborn_waste_ = regions_.free_bytes();
  }
  review();
}

void Heap::lock() {
  for (Cache& cache : caches_) cache.lock.lock();
  lock_.lock();
}

void Heap::unlock() {
  lock_.unlock();
  for (Cache& cache : caches_) cache.lock.unlock();
}

}  // namespace cachestore::detail::table_parts
