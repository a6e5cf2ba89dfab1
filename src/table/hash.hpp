#pragma once

#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cachestore::detail::table_parts {

/// A key's hash. Each use takes its own bits, so that none skews another.
struct Hash {
  std::uint64_t bits;

  /// The leading `depth` bits, at most 32, which choose the shard.
  [[nodiscard]] std::size_t prefix(unsigned depth) const { return (bits >> 32) >> (32 - depth); }
  /// A place among `count`.
  [[nodiscard]] std::size_t place(std::size_t count) const { return ((bits & 0xFFFF'FFFF) * count) >> 32; }
  /// A byte that is never zero.
  [[nodiscard]] std::uint64_t tag() const { return (bits & 0x7F) | 0x80; }
  [[nodiscard]] std::uint16_t fingerprint() const { return static_cast<std::uint16_t>(bits); }

  friend bool operator==(Hash, Hash) = default;
};

/// Seeded, so that keys cannot be chosen to collide.
class Hasher {
 public:
  explicit Hasher(std::uint64_t seed) : seed_(seed) {}

  [[gnu::always_inline]] Hash operator()(std::string_view key) const {
    if (key.size() > usual) [[unlikely]] {
      return hash_any(key);
    }
    return hash_usual(key);
  }

 private:
  static constexpr std::size_t usual = 32;

  // Where the key is known to be short, only the few instructions for short keys remain.
  [[gnu::flatten]] [[nodiscard]] Hash hash_usual(std::string_view key) const {
    if (key.size() > usual) __builtin_unreachable();
    return {XXH3_64bits_withSeed(key.data(), key.size(), seed_)};
  }
  [[gnu::noinline]] [[nodiscard]] Hash hash_any(std::string_view key) const {
    return {XXH3_64bits_withSeed(key.data(), key.size(), seed_)};
  }

  std::uint64_t seed_;
};

}  // namespace cachestore::detail::table_parts
