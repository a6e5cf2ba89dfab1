#include "table/index.hpp"

#include <algorithm>
#include <memory>
#include <new>

namespace cachestore::detail::table_parts {
namespace {

constexpr std::size_t bytes_per_bucket = sizeof(Index::Bucket) + sizeof(Instant);

// A count that reaches its limit stays there, as it no longer tells how many keys are left.
constexpr bool is_saturated(std::uint64_t control) { return control >> 56 == 0xFF; }

}  // namespace

Index Index::make(Heap& heap, std::size_t count) {
  constexpr std::size_t nodes_per_bucket = 4;
  const std::size_t size_code = std::min(count / (nodes_per_bucket * step), cache_line - 1);
  void* const memory = heap.allocate(((size_code + 1) * step * bytes_per_bucket) + cache_line);
  if (memory == nullptr) throw std::bad_alloc();
  // The buckets start on a cache line, and the word before them leads back to the start of the memory.
  const std::size_t padding = cache_line - (reinterpret_cast<std::uintptr_t>(memory) % cache_line);
  Index index;
  index.tagged_ = static_cast<std::byte*>(memory) + padding + size_code;
  reinterpret_cast<void**>(index.buckets())[-1] = memory;
  std::uninitialized_value_construct_n(index.buckets(), index.bucket_count());
  std::ranges::uninitialized_fill(index.deadlines(), forever);
  return index;
}

Garbage Index::memory() const {
  return {
      .memory = reinterpret_cast<void**>(buckets())[-1], .size = bucket_count() * bytes_per_bucket, .is_node = false};
}

Index::Position Index::find_anywhere(Index index, Hash hash, std::string_view key) {
  return index.search(hash, [key](const Node& node) { return node.has_key(key); });
}

Index::Position Index::insert(Hash hash, Node& node) const {
  for (std::size_t at = hash.place(bucket_count());; at = after(at)) {
    Bucket& bucket = buckets()[at];
    const std::uint64_t control = bucket.control.load(std::memory_order_relaxed);
    if (const std::uint64_t empty = ~control & high_bits; empty != 0) {
      const std::uint32_t slot = first_slot(empty);
      bucket.nodes[slot].store(&node, std::memory_order_release);
      bucket.control.store(control | hash.tag() << (8 * slot), std::memory_order_release);
      return {.node = &node, .bucket = static_cast<std::uint32_t>(at), .slot = slot};
    }
    if (!is_saturated(control)) bucket.control.store(control + passed_once, std::memory_order_release);
  }
}

void Index::remove(Hash hash, Position at) const {
  Bucket& bucket = buckets()[at.bucket];
  const std::uint64_t tag_bits = std::uint64_t{0xFF} << (8 * at.slot);
  bucket.control.store(bucket.control.load(std::memory_order_relaxed) & ~tag_bits, std::memory_order_release);
  bucket.nodes[at.slot].store(nullptr, std::memory_order_release);
  for (std::size_t passed = hash.place(bucket_count()); passed != at.bucket; passed = after(passed)) {
    auto& control = buckets()[passed].control;
    const std::uint64_t before = control.load(std::memory_order_relaxed);
    if (!is_saturated(before)) control.store(before - passed_once, std::memory_order_release);
  }
}

}  // namespace cachestore::detail::table_parts
