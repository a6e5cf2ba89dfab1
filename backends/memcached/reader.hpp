#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/backend.hpp>

#include "memcached/client.hpp"
#include "memcached/envelope.hpp"
#include "memcached/knowledge.hpp"

namespace cachestore::detail::memcached {

/// A key's state, with clears taken into account.
struct Sighting {
  bool live = false;
  std::uint64_t cas = 0;  ///< Also of an item that a clear has ended; 0 when the server holds none.
  std::uint32_t write_id = 0;
  std::string value{};
};

/// Reads keys over one connection, with the namespaces' records in the same request.
class Reader {
 public:
  Reader(Client& client, Knowledge& knowledge, std::string_view prefix);

  /// Gives each `get` and `ping` its result.
  void answer(Batch reads);
  /// One sighting for each operation's key, good until the next read. Creates records that were last seen missing.
  std::span<Sighting> read(Batch operations);

  /// Takes over what other connections have seen since this one's last read.
  void catch_up() { knowledge_.refresh(view_); }
  /// As of the last `read` or `catch_up`.
  [[nodiscard]] const Records& records() const { return view_.records; }
  /// What the `get` that gave this revision saw, without the value, if that still goes with `records()`.
  [[nodiscard]] std::optional<Sighting> recall(std::uint64_t revision) const;

 private:
  void create_missing_records();
  void check_inner_namespaces(Batch operations);
  [[nodiscard]] std::uint64_t revision_of(const Sighting& sighting) const;

  Client& client_;
  Knowledge& knowledge_;
  std::vector<std::string> record_keys_;
  Knowledge::View view_;
  bool has_read_ = false;
  bool revisions_hold_ = false;

  // Kept between reads for their capacity.
  std::deque<std::string> escaped_keys_;
  std::vector<std::string_view> keys_;
  std::vector<Item> items_;
  Records seen_;
  std::vector<Sighting> sightings_;
};

}  // namespace cachestore::detail::memcached
