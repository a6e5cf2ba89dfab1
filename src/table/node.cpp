#include "table/node.hpp"

#include <algorithm>
#include <new>

namespace cachestore::detail {

Node::Node(std::size_t key_size, std::size_t bytes_size, Instant expires, bool pinned)
    : expires_low_(static_cast<std::uint32_t>(expires.time_since_epoch().count())),
      expires_high_(static_cast<std::uint16_t>(expires.time_since_epoch().count() >> 32)),
      bytes_size_(static_cast<std::uint32_t>(bytes_size)),
      key_size_low_(static_cast<std::uint16_t>(key_size)),
      key_size_high_(static_cast<std::uint8_t>(key_size >> 16)),
      marks_{.pinned = pinned, .area = Area::none, .moved = false} {}

Node::Owner Node::make(table_parts::Heap& heap, std::string_view key, std::string_view bytes, Instant expires,
                       bool pinned) {
  return make(heap, key, {.size = bytes.size(), .write = copier_of(bytes)}, expires, pinned);
}

Node::Owner Node::make(table_parts::Heap& heap, std::string_view key, const Content& content, Instant expires,
                       bool pinned) {
  void* const memory = heap.allocate(sizeof(Node) + key.size() + content.size);
  if (memory == nullptr) return nullptr;
  content.write(std::ranges::copy(key, static_cast<char*>(memory) + sizeof(Node)).out);
  return {new (memory) Node(key.size(), content.size, std::clamp(expires, Instant(), forever), pinned), {&heap}};
}

Node* Node::move(table_parts::Heap& heap) {
  Node* const copy = make(heap, key(), bytes(), expires(), marks_.pinned).release();
  if (copy == nullptr) return nullptr;
  // This node's readers began before the copy could be retired, so the attachment outlasts them.
  copy->attachment_ = attachment_.load();
  copy->usage_ = usage_.load();
  copy->marks_ = marks_;
  marks_.moved = true;
  return copy;
}

void Node::Deleter::operator()(Node* node) const {
  if (!node->marks_.moved) delete node->attachment_.load(std::memory_order_acquire);
  heap->free(node);
}

}  // namespace cachestore::detail
