#pragma once

// A pledge is a pinned put that waits until somebody could tell that it is missing. Most loads meet no other caller,
// and so never pay for their lease.
//
// - A shard holds at most one, and only for a key that it has no node for.
// - Any change to that key, `reveal`, a sweep, or another pledge first redeems it: the node is made and linked, under
//   the shard's lock and on the newcomer's thread. So each finds what it would have, had the put been made at once.
// - Its owner keeps it alive until `fulfil` has answered `done` or `conflict`, or `withdraw` has returned.

#include <string_view>

#include <cachestore/time.hpp>

#include "table/hash.hpp"

namespace cachestore::detail {

class Pledge {
 public:
  struct Put {
    std::string_view bytes;
    Instant expires;
  };

  explicit Pledge(std::string_view pledged_key) : key(pledged_key) {}
  Pledge(const Pledge&) = delete;
  Pledge& operator=(const Pledge&) = delete;

  /// Runs at most once. It must not use the table. If it throws, the put is lost.
  virtual Put redeem() = 0;

  const std::string_view key;
  table_parts::Hash hash{};  ///< Set by the table.

 protected:
  ~Pledge() = default;
};

}  // namespace cachestore::detail
