#pragma once

// What a key holds. docs/format.md describes the bytes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <cachestore/backend.hpp>
#include <cachestore/codec.hpp>
#include <cachestore/time.hpp>

#include "entry/bytes.hpp"

namespace cachestore::detail {

struct Lease {
  std::uint64_t holder = 0;  ///< The load that set or last renewed it.
  Instant until{};
  Millis length{};          ///< Lets a waiter time the lease on its own monotonic clock.
  std::uint64_t token = 0;  ///< The right to publish. It survives a takeover and no other change.
};

/// Its views point into the bytes that it was parsed from.
struct Entry {
  ValueKind kind = ValueKind::none;
  Instant fresh_until{};
  Millis grace{};                          ///< How long it is kept after its first expiry.
  std::optional<Instant> extended_from{};  ///< The first expiry, once `race_condition_ttl` has moved `fresh_until`.
  Instant refresh_at = forever;
  std::optional<std::string_view> version{};
  std::string_view stamps{};                  ///< The tags with their tokens; see `take_stamp`.
  std::optional<std::uint32_t> plain_size{};  ///< Set when the payload is compressed.
  std::string_view payload{};
  std::optional<Lease> lease{};

  [[nodiscard]] constexpr bool has_value() const { return kind != ValueKind::none; }
  [[nodiscard]] constexpr Instant first_expiry() const { return extended_from.value_or(fresh_until); }
  [[nodiscard]] constexpr Instant kept_until() const { return std::max(after(first_expiry(), grace), fresh_until); }
};

/// Bytes that never leave the process need no checksum.
enum class Checksum : bool { skip, use };

std::size_t size_of(const Entry& entry);
/// Writes `size_of(entry)` bytes.
void serialize(const Entry& entry, Checksum checksum, char* to);
std::string serialize(const Entry& entry, Checksum checksum);

/// Nothing for foreign or damaged bytes. No length in them is trusted.
std::optional<Entry> parse_entry(std::string_view bytes, Checksum checksum);

/// Why `parse_entry` refused these bytes.
std::string_view describe_unreadable(std::string_view bytes);

namespace layout {
inline constexpr std::string_view magic = "\xC5\x43\x53";  // Not valid UTF-8, so no text begins so.
inline constexpr char format = 1;
inline constexpr std::size_t flags_offset = 4;
inline constexpr std::size_t kind_offset = 5;
inline constexpr std::size_t checksum_offset = 6;
inline constexpr std::size_t expiry_offset = 10;
inline constexpr std::size_t grace_offset = 16;
inline constexpr std::size_t header_size = 22;
inline constexpr std::size_t time_size = 6;
inline constexpr std::size_t token_size = 8;
inline constexpr std::size_t lease_size = 28;
}  // namespace layout

/// The commonest entry: a header with no optional part, and then the payload.
class PlainEntry {
 public:
  /// Does not check the checksum.
  static std::optional<PlainEntry> view(std::string_view bytes) {
    constexpr std::string_view start("\xC5\x43\x53\x01\x00", layout::kind_offset);
    static_assert(start.starts_with(layout::magic) && start[layout::magic.size()] == layout::format);
    if (bytes.size() < layout::header_size || std::memcmp(bytes.data(), start.data(), start.size()) != 0) {
      return std::nullopt;
    }
    return PlainEntry(bytes);
  }

  [[nodiscard]] ValueKind kind() const { return static_cast<ValueKind>(bytes_[layout::kind_offset]); }
  [[nodiscard]] Instant fresh_until() const {
    return Instant(Millis(load_number<layout::time_size>(bytes_.data() + layout::expiry_offset)));
  }
  [[nodiscard]] std::string_view payload() const {
    return {bytes_.data() + layout::header_size, bytes_.size() - layout::header_size};
  }

 private:
  explicit PlainEntry(std::string_view bytes) : bytes_(bytes) {}
  std::string_view bytes_;
};

/// The last bytes of a serialized entry with a lease: all of the lease, and its token alone.
inline std::string_view lease_bytes(std::string_view entry) { return entry.substr(entry.size() - layout::lease_size); }
inline std::string_view token_bytes(std::string_view entry) { return entry.substr(entry.size() - layout::token_size); }

inline std::string count_payload(std::int64_t count) {
  std::string payload;
  append_number<counter_layout::count_size>(payload, static_cast<std::uint64_t>(count));
  return payload;
}

inline std::int64_t count_of(const Entry& counter) {
  return static_cast<std::int64_t>(load_number<counter_layout::count_size>(counter.payload.data()));
}

/// A tag, with the token that its record had before the value was loaded.
struct Stamp {
  std::string_view tag;
  std::uint64_t token;
};

void append_stamp(std::string& stamps, Stamp stamp);
std::optional<Stamp> take_stamp(std::string_view& stamps);

/// What a tag's own key holds.
struct TagRecord {
  std::uint64_t token = 0;
  Instant kept_until{};
};

std::string serialize(const TagRecord& record);
std::optional<TagRecord> parse_tag_record(std::string_view bytes);

}  // namespace cachestore::detail
