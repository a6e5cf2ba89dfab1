#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <cachestore/backend.hpp>

#include "entry/entry.hpp"
#include "store/call.hpp"
#include "store/rules.hpp"

namespace cachestore::detail {

/// One of a call's keys, and what the backend last said of it. Until it is read it counts as absent, which a
/// conditional write then tests. It must not move after that: its entry views its bytes.
struct Slot {
  Slot(std::size_t key_position, std::string_view user_key, std::string_view name)
      : position(key_position), key(user_key), read{.key = name, .status = Status::absent} {}

  /// The key at a position in the call. One that is too long is reported, and is never sent.
  Slot(Call& call, std::size_t key_position);

  /// For the record beside a raw key, which cannot hold its own lease.
  [[nodiscard]] Slot lease_slot(Call& call) const {
    Slot beside(position, key, call.lease_name_of(name()));
    beside.read.neighbour = name();
    return beside;
  }

  [[nodiscard]] std::string_view name() const { return read.key; }
  [[nodiscard]] bool is_offline() const { return !read.confirmed(); }
  /// Whether the key holds something that is no entry.
  [[nodiscard]] bool is_unreadable() const { return !is_offline() && read.status != Status::absent && !entry; }

  /// The entry, if it has a value that anyone may still use.
  [[nodiscard]] const Entry* kept(Instant now) const {
    return entry && !revoked && freshness(*entry, now) != Freshness::gone ? &*entry : nullptr;
  }

  /// The same, if that value has the version that the call wants.
  [[nodiscard]] const Entry* usable(const Settings& settings, Instant now) const {
    const Entry* const value = kept(now);
    return value != nullptr && version_matches(*value, settings.version) ? value : nullptr;
  }

  /// The same, if that value is fresh or extended.
  [[nodiscard]] const Entry* served(const Settings& settings, Instant now) const {
    const Entry* const value = usable(settings, now);
    return value != nullptr && is_served(freshness(*value, now)) ? value : nullptr;
  }

  std::size_t position;
  std::string_view key;
  Operation read;
  std::optional<Entry> entry{};  ///< A raw value stands as an entry of kind `raw` that never expires.
  bool revoked = false;          ///< One of the entry's tags was invalidated.
  bool reported = false;
};

enum class Reading : std::uint8_t {
  lookup,  ///< A caller's first. A scope may answer it, and the local tier may keep it.
  direct,  ///< For a lease or a change: only the server's word counts.
};

/// Reads the slots and checks their tags: one round trip, or two for tags that the call does not name.
void look(Call& call, std::span<Slot* const> slots, Reading reading);

inline void look(Call& call, Slot& slot, Reading reading) {
  Slot* const only = &slot;
  look(call, {&only, 1}, reading);
}

/// A `put` or `erase` on condition that the key is as `read` found it.
Operation unless_changed(Operation::Kind kind, const Operation& read);

/// Why a key cannot be stored; null when it can.
inline const char* fault_in_key(std::string_view key) {
  return key.size() > max_key_size ? "the key is longer than the limit of 65,536 bytes" : nullptr;
}

}  // namespace cachestore::detail
