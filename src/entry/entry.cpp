#include "entry/entry.hpp"

#include <xxhash.h>

namespace cachestore::detail {
namespace {

static_assert(layout::checksum_offset == counter_layout::marker_size);
static_assert(layout::expiry_offset == counter_layout::expiry_offset);
static_assert(layout::time_size == counter_layout::expiry_size);

namespace flag {
constexpr unsigned extended = 1U << 0;
constexpr unsigned refreshes = 1U << 1;
constexpr unsigned versioned = 1U << 2;
constexpr unsigned tagged = 1U << 3;
constexpr unsigned compressed = 1U << 4;
constexpr unsigned leased = 1U << 5;
constexpr unsigned known = (1U << 6) - 1;
}  // namespace flag

constexpr std::string_view tag_marker = "\xC5\x43\x54\x01";
constexpr std::size_t length_size = 4;
constexpr std::size_t checksum_size = layout::expiry_offset - layout::checksum_offset;

unsigned flags_of(const Entry& entry) {
  return (entry.extended_from ? flag::extended : 0) | (entry.refresh_at < forever ? flag::refreshes : 0) |
         (entry.version ? flag::versioned : 0) | (entry.stamps.empty() ? 0 : flag::tagged) |
         (entry.plain_size ? flag::compressed : 0) | (entry.lease ? flag::leased : 0);
}

std::uint64_t field_of(Millis time) { return static_cast<std::uint64_t>(std::clamp(time, Millis(0), never).count()); }
std::uint64_t field_of(Instant time) { return field_of(time.time_since_epoch()); }
Millis millis_at(const char* at) { return Millis(load_number<layout::time_size>(at)); }

char* store_bytes(char* at, std::string_view bytes) { return std::copy(bytes.begin(), bytes.end(), at); }
char* store_chunk(char* at, std::string_view bytes) {
  return store_bytes(store_number<length_size>(at, bytes.size()), bytes);
}

// A server adds to a counter in place, so the count is left out.
std::uint32_t checksum_of(std::string_view bytes, const Entry& entry) {
  const std::uint64_t flags_and_kind = load_number<2>(bytes.data() + layout::flags_offset);
  if (entry.kind == ValueKind::counter && !entry.lease) bytes.remove_suffix(counter_layout::count_size);
  bytes.remove_prefix(layout::expiry_offset);
  return static_cast<std::uint32_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), flags_and_kind));
}

Lease lease_at(const char* at) {
  return {.holder = load_number<8>(at),
          .until = Instant(millis_at(at + 8)),
          .length = millis_at(at + 8 + layout::time_size),
          .token = load_number<layout::token_size>(at + layout::lease_size - layout::token_size)};
}

bool take_instant(std::string_view& bytes, Instant& out) {
  const auto field = take_number<layout::time_size>(bytes);
  if (field) out = Instant(Millis(*field));
  return field.has_value();
}

bool take_stamps(std::string_view& bytes, std::string_view& out) {
  const auto stamps = take_chunk(bytes);
  if (!stamps || stamps->empty()) return false;
  out = *stamps;
  for (std::string_view rest = out; !rest.empty();) {
    if (!take_stamp(rest)) return false;
  }
  return true;
}

bool take_optional_parts(std::string_view& bytes, unsigned flags, Entry& entry) {
  if ((flags & flag::leased) != 0) {
    if (bytes.size() < layout::lease_size) return false;
    entry.lease = lease_at(lease_bytes(bytes).data());
    bytes.remove_suffix(layout::lease_size);
  }
  if ((flags & flag::extended) != 0 && !take_instant(bytes, entry.extended_from.emplace())) return false;
  if ((flags & flag::refreshes) != 0 && !(take_instant(bytes, entry.refresh_at) && entry.refresh_at < forever)) {
    return false;
  }
  if ((flags & flag::versioned) != 0) {
    entry.version = take_chunk(bytes);
    if (!entry.version) return false;
  }
  if ((flags & flag::tagged) != 0 && !take_stamps(bytes, entry.stamps)) return false;
  if ((flags & flag::compressed) != 0) {
    const auto size = take_number<length_size>(bytes);
    if (!size || *size > max_value_size) return false;
    entry.plain_size = static_cast<std::uint32_t>(*size);
  }
  return true;
}

bool is_well_formed(const Entry& entry) {
  if (entry.kind == ValueKind::counter) return entry.payload.size() == counter_layout::count_size && !entry.plain_size;
  if (entry.kind == ValueKind::none) return entry.lease && entry.payload.empty();
  return entry.kind < ValueKind::counter;
}

}  // namespace

std::size_t size_of(const Entry& entry) {
  return layout::header_size + (entry.extended_from ? layout::time_size : 0) +
         (entry.refresh_at < forever ? layout::time_size : 0) +
         (entry.version ? length_size + entry.version->size() : 0) +
         (entry.stamps.empty() ? 0 : length_size + entry.stamps.size()) + (entry.plain_size ? length_size : 0) +
         entry.payload.size() + (entry.lease ? layout::lease_size : 0);
}

void serialize(const Entry& entry, Checksum checksum, char* to) {
  char* at = store_bytes(to, layout::magic);
  at = store_number<1>(at, layout::format);
  at = store_number<1>(at, flags_of(entry));
  at = store_number<1>(at, static_cast<std::uint8_t>(entry.kind));
  at = store_number<checksum_size>(at, 0);
  at = store_number<layout::time_size>(at, field_of(entry.fresh_until));
  at = store_number<layout::time_size>(at, field_of(entry.grace));
  if (entry.extended_from) at = store_number<layout::time_size>(at, field_of(*entry.extended_from));
  if (entry.refresh_at < forever) at = store_number<layout::time_size>(at, field_of(entry.refresh_at));
  if (entry.version) at = store_chunk(at, *entry.version);
  if (!entry.stamps.empty()) at = store_chunk(at, entry.stamps);
  if (entry.plain_size) at = store_number<length_size>(at, *entry.plain_size);
  at = store_bytes(at, entry.payload);
  if (entry.lease) {
    at = store_number<8>(at, entry.lease->holder);
    at = store_number<layout::time_size>(at, field_of(entry.lease->until));
    at = store_number<layout::time_size>(at, field_of(entry.lease->length));
    at = store_number<layout::token_size>(at, entry.lease->token);
  }
  if (checksum == Checksum::use)
    store_number<checksum_size>(to + layout::checksum_offset, checksum_of({to, at}, entry));
}

std::string serialize(const Entry& entry, Checksum checksum) {
  std::string bytes(size_of(entry), '\0');
  serialize(entry, checksum, bytes.data());
  return bytes;
}

std::optional<Entry> parse_entry(std::string_view bytes, Checksum checksum) {
  if (bytes.size() < layout::header_size || !bytes.starts_with(layout::magic)) return std::nullopt;
  const unsigned flags = static_cast<unsigned char>(bytes[layout::flags_offset]);
  if (bytes[layout::magic.size()] != layout::format || (flags & ~flag::known) != 0) return std::nullopt;

  Entry entry{.kind = static_cast<ValueKind>(bytes[layout::kind_offset]),
              .fresh_until = Instant(millis_at(bytes.data() + layout::expiry_offset)),
              .grace = millis_at(bytes.data() + layout::grace_offset),
              .payload = bytes.substr(layout::header_size)};
  if (!take_optional_parts(entry.payload, flags, entry) || !is_well_formed(entry)) return std::nullopt;
  if (checksum == Checksum::use &&
      load_number<checksum_size>(bytes.data() + layout::checksum_offset) != checksum_of(bytes, entry)) {
    return std::nullopt;
  }
  return entry;
}

std::string_view describe_unreadable(std::string_view bytes) {
  if (!bytes.starts_with(layout::magic))
    return "the key holds foreign bytes; another client's value needs the raw option";
  if (bytes.size() > layout::magic.size() && bytes[layout::magic.size()] != layout::format) {
    return "the entry has a format that this version does not know";
  }
  return "the entry is damaged";
}

void append_stamp(std::string& stamps, Stamp stamp) {
  append_chunk(stamps, stamp.tag);
  append_number<layout::token_size>(stamps, stamp.token);
}

std::optional<Stamp> take_stamp(std::string_view& stamps) {
  const auto tag = take_chunk(stamps);
  if (!tag || tag->size() > max_key_size) return std::nullopt;
  const auto token = take_number<layout::token_size>(stamps);
  if (!token) return std::nullopt;
  return Stamp{*tag, *token};
}

std::string serialize(const TagRecord& record) {
  std::string bytes(tag_marker);
  append_number<layout::time_size>(bytes, field_of(record.kept_until));
  append_number<layout::token_size>(bytes, record.token);
  return bytes;
}

std::optional<TagRecord> parse_tag_record(std::string_view bytes) {
  if (bytes.size() != tag_marker.size() + layout::time_size + layout::token_size || !bytes.starts_with(tag_marker)) {
    return std::nullopt;
  }
  return TagRecord{.token = load_number<layout::token_size>(token_bytes(bytes).data()),
                   .kept_until = Instant(millis_at(bytes.data() + tag_marker.size()))};
}

}  // namespace cachestore::detail
