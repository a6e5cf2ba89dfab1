#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include <cachestore/detail/function_ref.hpp>
#include <cachestore/time.hpp>

#include "table/heap.hpp"

namespace cachestore::detail {

/// Bytes that are written straight into their node.
struct Content {
  std::size_t size;
  FunctionRef<void(char* to)> write;
};

inline auto copier_of(std::string_view bytes) {
  return [bytes](char* to) { std::ranges::copy(bytes, to); };
}

/// A key, its bytes and their expiry in one allocation. None of them ever changes: a write makes a new node.
class Node {
 public:
  struct Deleter {
    table_parts::Heap* heap;
    void operator()(Node* node) const;
  };
  using Owner = std::unique_ptr<Node, Deleter>;

  /// An object decoded from the bytes.
  struct Attachment {
    const void* type;
    std::shared_ptr<const void> object;
    std::size_t charge;
  };

  /// Which part of the eviction policy holds a node.
  enum class Area : std::uint8_t { none, window, main };

  /// What only the holder of the shard's lock may use.
  struct Marks {
    bool pinned : 1;
    Area area : 2;
    bool moved : 1;  ///< A copy owns the attachment.
  };

  static constexpr std::size_t max_key_size = (std::size_t{1} << 24) - 1;
  static constexpr std::size_t max_bytes_size = (std::size_t{1} << 31) - 1;

  /// Null when memory has run out.
  static Owner make(table_parts::Heap& heap, std::string_view key, std::string_view bytes, Instant expires,
                    bool pinned);
  static Owner make(table_parts::Heap& heap, std::string_view key, const Content& content, Instant expires,
                    bool pinned);
  /// The same node elsewhere in memory, which the caller must link in place of this one. Null as for `make`.
  Node* move(table_parts::Heap& heap);

  /// What a key and bytes of this size in all cost a table: the heap's block, and a share of index and history.
  static constexpr std::size_t charge_for(std::size_t size) {
    constexpr std::size_t bookkeeping = 28;
    return table_parts::Block::size_for(sizeof(Node) + size) + bookkeeping;
  }

  [[nodiscard]] std::string_view key() const { return {text(), key_size()}; }
  [[nodiscard]] std::string_view bytes() const { return {text() + key_size(), bytes_size_}; }
  [[nodiscard]] Instant expires() const { return Instant(Millis(std::int64_t{expires_high_} << 32 | expires_low_)); }

  /// Null unless an object of that type is attached.
  [[nodiscard]] const std::shared_ptr<const void>* object(const void* type) const {
    const Attachment* const attachment = attachment_.load(std::memory_order_acquire);
    return attachment != nullptr && attachment->type == type ? &attachment->object : nullptr;
  }

  [[nodiscard]] bool has_attachment() const { return attachment_.load(std::memory_order_relaxed) != nullptr; }
  /// At most once, under the shard's lock.
  void attach(std::unique_ptr<Attachment> made) { attachment_.store(made.release(), std::memory_order_release); }

  [[nodiscard]] std::size_t charge() const {
    const Attachment* const attachment = attachment_.load(std::memory_order_acquire);
    return charge_for(key_size() + bytes_size_) + (attachment != nullptr ? attachment->charge : 0);
  }

  [[gnu::always_inline]] [[nodiscard]] bool has_key(std::string_view key) const {
    const std::size_t size = key.size();
    if (size != key_size()) return false;
    if (size < word || size > 4 * word) [[unlikely]] {
      return this->key() == key;
    }
    // Words that overlap cover the usual lengths without a call.
    const auto differs = [&](std::size_t offset) { return load(text() + offset) ^ load(key.data() + offset); };
    if ((differs(0) | differs(size - word)) != 0) return false;
    return size <= 2 * word || (differs(word) | differs(size - (2 * word))) == 0;
  }

  /// The eviction policy's record of use. Readers update it without a lock, and a lost update does no harm.
  [[nodiscard]] std::atomic<std::uint16_t>& usage() const { return usage_; }
  [[nodiscard]] Marks& marks() { return marks_; }

 private:
  static constexpr std::size_t word = sizeof(std::uint64_t);

  Node(std::size_t key_size, std::size_t bytes_size, Instant expires, bool pinned);

  static std::uint64_t load(const char* from) {
    std::uint64_t value = 0;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  [[nodiscard]] const char* text() const { return reinterpret_cast<const char*>(this + 1); }
  [[nodiscard]] std::size_t key_size() const { return std::size_t{key_size_high_} << 16 | key_size_low_; }

  // Split numbers keep the header at 24 bytes.
  std::atomic<Attachment*> attachment_{nullptr};
  std::uint32_t expires_low_;
  std::uint16_t expires_high_;
  mutable std::atomic<std::uint16_t> usage_{0};
  std::uint32_t bytes_size_;
  std::uint16_t key_size_low_;
  std::uint8_t key_size_high_;
  Marks marks_;
};

}  // namespace cachestore::detail
