#pragma once

// The names of keys on a backend, after the namespace.
//
// The library's own records end in a letter and the byte 0xFF, which no UTF-8 text holds. A user's key is its own
// name, unless it ends in 0xFF: then it gets a second one. So no key meets a record, and all lie in the namespace.

#include <optional>
#include <string_view>

namespace cachestore::detail {

inline constexpr char record_mark = '\xFF';

/// After a tag.
inline constexpr std::string_view tag_suffix = ":tag\xFF";

/// After the name of a raw key, which cannot hold its own lease.
inline constexpr std::string_view lease_suffix = ":lease\xFF";

/// After a user's key.
constexpr std::string_view key_suffix(std::string_view key) { return key.ends_with(record_mark) ? "\xFF" : ""; }

/// The name of the key that a lease lies beside. Any other name stays as it is.
constexpr std::string_view without_lease_suffix(std::string_view name) {
  return name.ends_with(lease_suffix) ? name.substr(0, name.size() - lease_suffix.size()) : name;
}

/// The user's key that a name holds, or holds the lease of. Nothing for any other record.
constexpr std::optional<std::string_view> key_of(std::string_view name) {
  name = without_lease_suffix(name);
  if (!name.ends_with(record_mark)) return name;
  name.remove_suffix(1);
  return name.ends_with(record_mark) ? std::optional(name) : std::nullopt;
}

}  // namespace cachestore::detail
