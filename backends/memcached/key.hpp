#pragma once

#include <string>
#include <string_view>

namespace cachestore::detail::memcached {

/// No key is sent as this, so a request for it touches nothing.
inline constexpr std::string_view unused_key = "%%";

/// Whether `wire_key` leaves the key as it is.
bool is_plain(std::string_view key);

/// The key as memcached takes it: at most 250 printable characters. '%' and unprintable bytes become `%XX`. What is
/// then too long keeps its start, followed by `%%` and the key's SHA-256.
std::string wire_key(std::string_view key);

}  // namespace cachestore::detail::memcached
