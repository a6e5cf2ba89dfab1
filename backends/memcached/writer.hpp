#pragma once

// libmemcached cannot pipeline requests and keep each reply. So a change is either sent alone, for the server's own
// verdict, or posted with others without a reply and confirmed by reading its key back. What that read leaves in doubt
// is planned again and sent alone.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <cachestore/backend.hpp>

#include "memcached/client.hpp"
#include "memcached/reader.hpp"

namespace cachestore::detail::memcached {

/// Applies puts and erases over one connection.
class Writer {
 public:
  Writer(Client& client, Reader& reader) : client_(client), reader_(reader) {}

  /// Gives each its status. No two may have the same key.
  void apply(Batch operations);

  /// How many conditional changes it has begun to send.
  [[nodiscard]] std::uint64_t conditionals_sent() const { return conditionals_sent_; }

 private:
  struct Change {
    Operation* operation;
    bool alone;
    bool first_try = true;
    bool planned = false;
    bool settled = false;
    std::optional<bool> was_live{};  ///< Known once the key was looked at.
    std::uint64_t cas = 0;
    Records records{};         ///< Those that its condition was checked against.
    bool records_new = false;  ///< They were read during this call, so no earlier clear is missing from them.
    std::uint32_t write_id = 0;

    void settle(Status status);
  };

  void plan(std::span<Change> changes);
  bool plan_from_revision(Change& change);
  [[nodiscard]] bool needs_sighting(const Change& change) const;
  void plan_from_sighting(Change& change, const Sighting& sighting);
  void transmit(std::span<Change> changes);
  std::optional<Reply> write(Change& change);
  static void take_reply(Change& change, Reply reply);
  void confirm(std::span<Change* const> posted);
  static void take_sighting(Change& change, const Sighting& sighting);

  Client& client_;
  Reader& reader_;
  std::uint64_t conditionals_sent_ = 0;
};

}  // namespace cachestore::detail::memcached
