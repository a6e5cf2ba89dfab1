#include "table/node.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace cachestore::detail {

Node::Node(std::size_t key_size, std::size_t bytes_size, Instant expires, bool pinned)
    : expires_low_(static_cast<std::uint32_t>(expires.time_since_epoch().count())),
      expires_high_(static_cast<std::uint16_t>(expires.time_since_epoch().count() >> 32)),
      bytes_size_(static_cast<std::uint32_t>(bytes_size)),
      key_size_low_(static_cast<std::uint16_t>(key_size)),
      key_size_high_(static_cast<std::uint8_t>(key_size >> 16)),
      marks_{.pinned = pinned, .area = Area::none} {}

Node::Owner Node::make(std::string_view key, std::string_view bytes, Instant expires, bool pinned) {
  void* const memory = std::malloc(sizeof(Node) + key.size() + bytes.size());
  if (memory == nullptr) return nullptr;
  char* const text = static_cast<char*>(memory) + sizeof(Node);
  std::copy(bytes.begin(), bytes.end(), std::copy(key.begin(), key.end(), text));
  return Owner(new (memory) Node(key.size(), bytes.size(), std::clamp(expires, Instant(), forever), pinned));
}

void Node::Deleter::operator()(Node* node) const {
  delete node->attachment_.load(std::memory_order_acquire);
  std::free(node);
}

}  // namespace cachestore::detail
