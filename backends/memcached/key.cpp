#include "memcached/key.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace cachestore::detail::memcached {
namespace {

constexpr std::size_t max_size = 250;

constexpr auto staying_bytes = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = '!'; byte <= '~'; ++byte) table.at(byte) = byte != '%';
  return table;
}();

constexpr auto stays = [](char byte) { return staying_bytes[static_cast<unsigned char>(byte)]; };

std::string digest(std::string_view key) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), hash.data());
  return fmt::format("%%{:02x}", fmt::join(hash, ""));
}

}  // namespace

bool is_plain(std::string_view key) { return key.size() <= max_size && std::ranges::all_of(key, stays); }

std::string wire_key(std::string_view key) {
  std::string escaped;
  for (const char byte : key.substr(0, max_size + 1)) {
    if (stays(byte)) {
      escaped += byte;
    } else {
      fmt::format_to(std::back_inserter(escaped), "%{:02X}", static_cast<unsigned char>(byte));
    }
  }
  if (escaped.size() <= max_size) return escaped;
  const std::string ending = digest(key);
  escaped.resize(max_size - ending.size());
  return escaped + ending;
}

}  // namespace cachestore::detail::memcached
