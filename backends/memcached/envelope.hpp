#pragma once

// How `clear` works on a server that cannot list its keys.
//
// Each server holds a record for each namespace, and a clear replaces it. A value is stored with the token of every
// record around it (`a:b` lies inside `a`), and lives only while they all match; an evicted record therefore revives
// nothing. An item that lacks a namespace's token, as raw values do, is cleared when its CAS id is below that of a
// record which a clear wrote: a server's ids only grow.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memcached/client.hpp"

namespace cachestore::detail::memcached {

/// A namespace's record, as one read found it.
struct Record {
  std::uint64_t token = 0;       ///< 0 when the record is missing.
  std::uint64_t cleared_at = 0;  ///< Its CAS id, if a clear wrote it.

  friend bool operator==(const Record&, const Record&) = default;
};

/// Outermost namespace first.
using Records = std::vector<Record>;

enum class RecordCause : std::uint8_t { first_use, clear };

/// The key of the record for a namespace, given with its ':'.
std::string record_key(std::string_view prefix);
/// The wire keys of the records for the outermost `count` namespaces that `key` lies in, or for as many as there are.
std::vector<std::string> record_wire_keys(std::string_view key, std::size_t count = SIZE_MAX);
/// A record's bytes, never the same twice.
std::string new_record(RecordCause cause);
Record parse_record(const Item& item);
bool all_exist(const Records& records);

/// Each token in 8 bytes and `write_id` in 4, little-endian, and then the value: last, so that no truncation of the
/// item is a whole value. The id tells a writer which reads its item back that it is its own. The flags hold a marker,
/// the format's version and the number of tokens.
Item seal(std::string_view value, const Records& records, std::uint32_t write_id);

/// Reads an item's envelope. An item without one is all value, and has no tokens.
class Envelope {
 public:
  explicit Envelope(const Item& item);

  [[nodiscard]] std::size_t value_size() const { return value_size_; }
  [[nodiscard]] std::size_t token_count() const { return token_count_; }
  /// 0 without an envelope.
  [[nodiscard]] std::uint32_t write_id() const;
  /// Whether none of these records has cleared the item.
  [[nodiscard]] bool survives(const Records& records) const;

 private:
  const Item& item_;
  std::size_t value_size_;
  std::size_t token_count_ = 0;
};

}  // namespace cachestore::detail::memcached
