#include "entry/entry.hpp"

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <cachestore/detail/payload.hpp>

#include "entry/compression.hpp"
#include "entry/names.hpp"
#include "fuzz/properties.hpp"

namespace cachestore::fuzz {
namespace {

using namespace detail;

auto fields_of(const Entry& entry) {
  const Lease lease = entry.lease.value_or(Lease());
  return std::tuple(entry.kind, entry.fresh_until, entry.grace, entry.extended_from, entry.refresh_at, entry.version,
                    entry.stamps, entry.plain_size, entry.payload, entry.lease.has_value(), lease.holder, lease.until,
                    lease.length, lease.token);
}

void check_checksum(const Entry& entry, Input input) {
  std::string sealed = serialize(entry, Checksum::use);
  const auto parsed = parse_entry(sealed, Checksum::use);
  require(parsed && fields_of(*parsed) == fields_of(entry), "an entry comes back as it was written");

  const std::size_t count = entry.kind == ValueKind::counter && !entry.lease ? counter_layout::count_size : 0;
  const std::size_t position = input.number(2) % (sealed.size() - count);
  require(!parse_entry(std::string_view(sealed).substr(0, position), Checksum::use), "a truncated entry is refused");
  sealed[position] = static_cast<char>(sealed[position] ^ 1 << input.number(1) % 8);
  require(!parse_entry(sealed, Checksum::use), "an entry with a flipped bit is refused");
}

// Without the checksum, which no fuzzer could guess.
void check_parsing(std::string bytes) {
  auto entry = parse_entry(bytes, Checksum::skip);
  if (!entry) {
    require(!parse_entry(bytes, Checksum::use), "a checksum makes nothing readable");
    require(!describe_unreadable(bytes).empty(), "a refusal has a reason");
    return;
  }
  std::fill_n(bytes.begin() + layout::checksum_offset, layout::expiry_offset - layout::checksum_offset, '\0');
  require(serialize(*entry, Checksum::skip) == bytes, "an entry has only one spelling");
  if (const auto plain = PlainEntry::view(bytes)) {
    require(plain->kind() == entry->kind && plain->fresh_until() == entry->fresh_until &&
                plain->payload() == entry->payload,
            "the quick view agrees with the parser");
  }
  check_checksum(*entry, Input(entry->payload));

  std::string buffer;
  const std::size_t size = entry->plain_size.value_or(entry->payload.size());
  require(!decompress(*entry, buffer) || entry->payload.size() == size, "a payload has the size that it claims");
  require(buffer.size() <= 255 * bytes.size(), "a claimed size is not trusted");
}

void check_any_header(std::string_view bytes) { check_parsing(std::string(bytes)); }

void check_after_magic(std::string_view bytes) {
  check_parsing(std::string(layout::magic) + layout::format + std::string(bytes));
}

void check_writing(std::string_view bytes) {
  Input input(bytes);
  const auto length = [&] { return Millis(input.number(layout::time_size)); };
  Entry entry{.kind = static_cast<ValueKind>(1 + input.number(1) % 11), .fresh_until = Instant(length())};
  entry.grace = length();
  if (input.flag()) entry.extended_from = Instant(length());
  if (input.flag()) entry.refresh_at = Instant(length());
  if (input.flag()) entry.version = input.text(8);
  std::string stamps;
  while (input.flag()) append_stamp(stamps, {input.text(8), input.number(8)});
  entry.stamps = stamps;
  if (input.flag()) entry.lease = Lease{input.number(8), Instant(length()), length(), input.number(8)};
  entry.payload = input.rest();
  check_checksum(entry, input);
}

void check_compression(std::string_view bytes) {
  Input input(bytes);
  std::string plain;
  for (auto copies = input.number(1) % 32; copies > 0; --copies) plain += input.rest();
  Entry entry{.kind = ValueKind::text, .payload = plain};
  std::string compressed;
  compress(entry, compressed);
  require(!entry.plain_size || entry.payload.size() + 4 < plain.size(), "only what shrinks is compressed");
  std::string restored;
  require(decompress(entry, restored) && entry.payload == plain, "compression loses nothing");
}

void check_decompression(std::string_view bytes) {
  Input input(bytes);
  Entry entry{.kind = ValueKind::text, .plain_size = static_cast<std::uint32_t>(input.number(2))};
  entry.payload = input.rest();
  check_parsing(serialize(entry, Checksum::skip));
}

void check_records(std::string_view bytes) {
  const auto record = parse_tag_record(bytes);
  require(!record || serialize(*record) == bytes, "a tag's record has only one spelling");
  const std::string name = std::string(bytes).append(key_suffix(bytes));
  require(key_of(name) == bytes && key_of(name + std::string(lease_suffix)) == bytes, "a name gives back its key");
  require(!name.ends_with(tag_suffix) && !name.ends_with(lease_suffix), "no key is named like a record");
  require(!key_of(std::string(bytes).append(tag_suffix)), "a tag's record is no key");
}

template <class T>
void check_codec(std::string_view bytes, bool raw) {
  std::optional<T> value;
  std::string buffer;
  Payload payload;
  try {
    if (!decode_payload({raw ? ValueKind::raw : kind_of<T>(), bytes}, value)) return;
    payload = encode_payload(*value, raw, buffer);
  } catch (const std::exception&) {
    require(raw, "only a JSON document is refused by a throw");
    return;
  }
  // Compared as bytes, since NaN does not equal itself.
  std::optional<T> again;
  std::string second_buffer;
  require(decode_payload(payload, again) && encode_payload(*again, raw, second_buffer).bytes == payload.bytes,
          "a value that was read comes back exactly when it is written");
}

void check_codecs(std::string_view bytes) {
  static constexpr std::array checks{check_codec<std::string>,
                                     check_codec<bool>,
                                     check_codec<std::int8_t>,
                                     check_codec<std::uint64_t>,
                                     check_codec<float>,
                                     check_codec<double>,
                                     check_codec<Fields>,
                                     check_codec<std::vector<std::string>>,
                                     check_codec<std::vector<std::int16_t>>,
                                     check_codec<std::vector<double>>,
                                     check_codec<std::vector<std::vector<std::optional<int>>>>};
  Input input(bytes);
  const auto check = input.one_of(checks);
  const bool raw = input.flag();
  check(input.rest(), raw);
}

}  // namespace

void check_entry(std::string_view bytes) {
  static constexpr std::array checks{check_any_header,    check_after_magic, check_writing, check_compression,
                                     check_decompression, check_records,     check_codecs};
  Input input(bytes);
  const auto check = input.one_of(checks);
  check(input.rest());
}

}  // namespace cachestore::fuzz
