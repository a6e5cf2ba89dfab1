#pragma once

// The history remembers about twice as many evicted keys as its shard holds, at four bytes each.
//
// - It is only a hint. It forgets early when keys hash unevenly, forgets all when the shard's count has changed by
//   much, and takes one in some hundreds of new keys for an old one.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "table/hash.hpp"
#include "table/prefetch.hpp"
#include "table/usage.hpp"

namespace cachestore::detail::table_parts {

class History {
 public:
  /// Distances are counted in steps. One is this many times fewer evictions than the shard has keys.
  static constexpr unsigned steps_per_turnover = 32;

  struct Memory {
    Usage usage;
    bool from_main = false;
    unsigned distance = 0;  ///< How much larger its area would have had to be, to keep the key until now.
  };

  /// `count` is how many keys the shard holds.
  void remember(Hash hash, const Usage& usage, bool from_main, unsigned now, std::size_t count);
  /// Also forgets the key.
  std::optional<Memory> recall(Hash hash, unsigned now);

  void prefetch(Hash hash) const { prefetch_to_write(sets_.data() + hash.place(sets_.size())); }

 private:
  /// Records, the newest first. Zero is none.
  struct alignas(32) Set {
    std::array<std::uint32_t, 8> records{};
  };

  /// Counts one area's evictions.
  struct Odometer {
    std::uint8_t steps = 0;
    std::uint8_t evictions = 0;
  };

  std::vector<Set> sets_;
  std::array<Odometer, 2> odometers_{};
};

}  // namespace cachestore::detail::table_parts
