#include "memcached/envelope.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "memcached/key.hpp"
#include "platform/random.hpp"

namespace cachestore::detail::memcached {
namespace {

constexpr std::uint32_t format_flags = 0xCA01'0000;
constexpr std::uint32_t count_mask = 0xFFFF;
constexpr std::size_t token_size = 8;
constexpr std::size_t write_id_size = 4;
constexpr std::string_view cleared = "cleared";

void append(std::string& bytes, std::uint64_t number, std::size_t size) {
  const std::uint64_t little = htole64(number);
  bytes.append(reinterpret_cast<const char*>(&little), size);
}

std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t little = 0;
  std::memcpy(&little, &bytes[offset], size);
  return le64toh(little);
}

}  // namespace

// Users' keys never end in a letter and 0xFF.
std::string record_key(std::string_view prefix) { return fmt::format("{}n\xFF", prefix); }

std::vector<std::string> record_wire_keys(std::string_view key, std::size_t count) {
  std::vector<std::string> keys;
  for (auto colon = key.find(':'); colon != std::string_view::npos && keys.size() < count;
       colon = key.find(':', colon + 1)) {
    keys.push_back(wire_key(record_key(key.substr(0, colon + 1))));
  }
  return keys;
}

std::string new_record(RecordCause cause) {
  return fmt::format("{} {:016x}", cause == RecordCause::clear ? cleared : "created", random_bits());
}

// A hash makes a token of any bytes, so a record that another client overwrote acts as a clear.
Record parse_record(const Item& item) {
  if (item.cas == 0) return {};
  return {.token = XXH3_64bits(item.bytes.data(), item.bytes.size()) | 1,
          .cleared_at = item.bytes.starts_with(cleared) ? item.cas : 0};
}

bool all_exist(const Records& records) { return std::ranges::find(records, 0U, &Record::token) == records.end(); }

Item seal(std::string_view value, const Records& records, std::uint32_t write_id) {
  Item item{.flags = format_flags | static_cast<std::uint32_t>(records.size())};
  item.bytes.reserve(value.size() + records.size() * token_size + write_id_size);
  for (const Record& record : records) append(item.bytes, record.token, token_size);
  append(item.bytes, write_id, write_id_size);
  item.bytes += value;
  return item;
}

Envelope::Envelope(const Item& item) : item_(item), value_size_(item.bytes.size()) {
  const std::size_t count = item.flags & count_mask;
  const std::size_t size = count * token_size + write_id_size;
  if ((item.flags & ~count_mask) != format_flags || size > item.bytes.size()) return;
  value_size_ -= size;
  token_count_ = count;
}

std::uint32_t Envelope::write_id() const {
  if (value_size_ == item_.bytes.size()) return 0;
  return static_cast<std::uint32_t>(number_at(item_.bytes, token_count_ * token_size, write_id_size));
}

bool Envelope::survives(const Records& records) const {
  for (std::size_t i = 0; i < records.size(); ++i) {
    const bool lives = i < token_count_ ? number_at(item_.bytes, i * token_size, token_size) == records[i].token
                                        : item_.cas > records[i].cleared_at;
    if (!lives) return false;
  }
  return true;
}

}  // namespace cachestore::detail::memcached
