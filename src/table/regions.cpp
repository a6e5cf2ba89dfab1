#include "table/regions.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

// These exist only in a program that runs under a sanitizer, even if this library was built without one.
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __lsan_register_root_region(const void*, std::size_t);
[[gnu::weak, gnu::visibility("default")]] void __lsan_unregister_root_region(const void*, std::size_t);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)

namespace cachestore::detail::table_parts {

struct alignas(Block::granule) Regions::Header {
  std::size_t used = 0;
  std::atomic<bool> draining{false};
};

struct Regions::FreeBlock : Block {
  FreeBlock* next;
  FreeBlock** link;  ///< What points at this one.
};

namespace {

// Below 1 KB each size has a list; above, each doubling has sixteen.
std::size_t list_for(std::size_t size) {
  if (size < 1024) return size / Block::granule;
  const auto shift = static_cast<std::size_t>(std::bit_width(size)) - 5;
  return (16 * shift) + (size >> shift) - 48;
}

}  // namespace

void* map_memory(std::size_t size, std::size_t alignment) {
  // What is mapped without alignment is about to be filled, and one call is cheaper than a fault for each page.
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (alignment == 0 ? MAP_POPULATE : 0);
  void* const mapped = mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* memory = static_cast<std::byte*>(mapped);
  if (alignment != 0) {
    // Keeping the top lets the kernel join this mapping to the one before it.
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(mapped) % alignment;
    memory += alignment - excess;
    munmap(mapped, alignment - excess);
    if (excess != 0) munmap(memory + size, excess);
  }
  // Nodes point to attached objects, which a leak checker would otherwise take for lost.
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(memory, size);
  return memory;
}

void unmap_memory(void* memory, std::size_t size) {
  if (__lsan_unregister_root_region != nullptr) __lsan_unregister_root_region(memory, size);
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  munmap(memory, size);
}

Regions::~Regions() {
  for (void* region : active_) unmap_memory(region, region_size_);
  for (void* region : draining_) unmap_memory(region, region_size_);
  if (spare_ != nullptr) unmap_memory(spare_, region_size_);
}

Regions::Header& Regions::region_of(void* address) const {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) & (region_size_ - 1);
  return *reinterpret_cast<Header*>(static_cast<std::byte*>(address) - offset);
}

Block* Regions::next_of(Block& block) const {
  std::byte* const end = reinterpret_cast<std::byte*>(&block) + block.size();
  return (reinterpret_cast<std::uintptr_t>(end) & (region_size_ - 1)) != 0 ? reinterpret_cast<Block*>(end) : nullptr;
}

bool Regions::is_draining(Block& block) const { return region_of(&block).draining.load(); }

void Regions::enlist(void* address, std::size_t size) {
  auto& block = *static_cast<FreeBlock*>(address);
  const std::size_t list = list_for(size);
  block.set(size, Block::Kind::free);
  block.link = &lists_[list];
  block.next = std::exchange(lists_[list], &block);
  if (block.next != nullptr) block.next->link = &block.next;
  if (Block* const next = next_of(block)) next->previous_size = static_cast<std::uint32_t>(size);
  occupied_[list / 64] |= std::uint64_t{1} << (list % 64);
  free_bytes_ += size;
}

void Regions::delist(Block& block) {
  const auto& listed = static_cast<FreeBlock&>(block);
  *listed.link = listed.next;
  if (listed.next != nullptr) listed.next->link = listed.link;
  const std::size_t list = list_for(block.size());
  if (lists_[list] == nullptr) occupied_[list / 64] &= ~(std::uint64_t{1} << (list % 64));
  free_bytes_ -= block.size();
}

Regions::FreeBlock* Regions::find_fit(std::size_t size) const {
  const std::size_t own = list_for(size);
  if (lists_[own] != nullptr && lists_[own]->size() >= size) return lists_[own];
  for (std::size_t list = own + 1; list < list_count; list = (list | 63) + 1) {
    const std::uint64_t larger = occupied_[list / 64] >> (list % 64);
    if (larger != 0) return lists_[list + static_cast<std::size_t>(std::countr_zero(larger))];
  }
  return nullptr;
}

bool Regions::grow() {
  if (spare_ == nullptr) {
    spare_ = map_memory(region_size_, region_size_);
    if (spare_ == nullptr) return false;
  }
  active_.push_back(spare_);
  auto* const header = new (std::exchange(spare_, nullptr)) Header;
  auto* const first = reinterpret_cast<Block*>(header + 1);
  first->previous_size = 0;
  enlist(first, region_size_ - sizeof(Header));
  return true;
}

Block* Regions::carve(std::size_t size) {
  Block* block = find_fit(size);
  if (block == nullptr && grow()) block = find_fit(size);
  if (block == nullptr) return nullptr;
  delist(*block);
  const std::size_t rest = block->size() - size;
  if (rest >= Block::least_size) {
    block->set(size, Block::Kind::carved);
    Block* const next = next_of(*block);
    ASAN_UNPOISON_MEMORY_REGION(next, sizeof(FreeBlock));
    next->previous_size = static_cast<std::uint32_t>(size);
    enlist(next, rest);
  } else {
    block->set(size + rest, Block::Kind::carved);
  }
  region_of(block).used += block->size();
  return block;
}

void* Regions::free(Block& block) {
  Header& region = region_of(&block);
  region.used -= block.size();
  if (!region.draining) {
    auto* start = reinterpret_cast<std::byte*>(&block);
    std::size_t size = block.size();
    if (Block* const next = next_of(block); next != nullptr && next->kind() == Block::Kind::free) {
      delist(*next);
      size += next->size();
    }
    if (auto& previous = *reinterpret_cast<Block*>(start - block.previous_size); previous.kind() == Block::Kind::free) {
      delist(previous);
      size += previous.size();
      start -= previous.size();
    }
    if (region.used != 0) enlist(start, size);
  }
  if (region.used != 0) return nullptr;
  std::erase(region.draining ? draining_ : active_, &region);
  return offer(&region);
}

bool Regions::wants_huge_page() const {
  // A huge page is resident all at once, which only a large table can afford.
  constexpr std::size_t many = 24;
  return region_size_ == largest_region && active_.size() >= many && spare_ == nullptr &&
         free_bytes_ < region_size_ / 2;
}

void Regions::drain_sparsest() {
  const auto sparsest = std::ranges::min_element(active_, {}, [this](void* region) { return region_of(region).used; });
  Header& region = region_of(*sparsest);
  draining_.push_back(&region);
  active_.erase(sparsest);
  region.draining = true;
  for (auto* block = reinterpret_cast<Block*>(&region + 1); block != nullptr; block = next_of(*block)) {
    if (block->kind() == Block::Kind::free) delist(*block);
  }
}

}  // namespace cachestore::detail::table_parts
