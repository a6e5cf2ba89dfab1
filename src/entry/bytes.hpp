#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace cachestore::detail {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian, and are copied as is");

/// The unsigned number in the `Size` bytes at `at`.
template <std::size_t Size>
std::uint64_t load_number(const char* at) {
  if constexpr (Size == 6) {
    // Two loads straight into registers: a 6-byte copy into a zeroed word would stall on reading it back.
    return load_number<4>(at) | load_number<2>(at + 4) << 32;
  } else {
    std::uint64_t number = 0;
    std::memcpy(&number, at, Size);
    return number;
  }
}

/// Writes the low `Size` bytes of a number, and returns where they end.
template <std::size_t Size>
char* store_number(char* at, std::uint64_t number) {
  std::memcpy(at, &number, Size);
  return at + Size;
}

template <std::size_t Size>
void append_number(std::string& out, std::uint64_t number) {
  out.append(reinterpret_cast<const char*>(&number), Size);
}

/// Removes a number from the front of `bytes`; nothing when they are too few.
template <std::size_t Size>
std::optional<std::uint64_t> take_number(std::string_view& bytes) {
  if (bytes.size() < Size) return std::nullopt;
  const std::uint64_t number = load_number<Size>(bytes.data());
  bytes.remove_prefix(Size);
  return number;
}

}  // namespace cachestore::detail
