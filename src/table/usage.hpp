#pragma once

// What eviction knows of a key's use fits in 16 bits of its node.
//
// - Time is counted in ticks, and moves only as new keys arrive. While none does, hits soon write nothing at all.
// - A burst of hits is one use. The more uses a key has, the longer the gap before another counts, so even under churn
//   the hottest keys' cache lines are seldom written.
// - Ticks wrap. A key idle for that long looks younger than it is, which can only delay its eviction.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "platform/thread_slot.hpp"
#include "table/node.hpp"

namespace cachestore::detail::table_parts {

struct Usage {
  static constexpr unsigned tick_mask = 0x7FF;
  static constexpr unsigned most_uses = 15;

  unsigned last_tick = 0;
  unsigned uses = 0;     ///< Beyond the first, including those before an eviction that is still remembered.
  bool was_hit = false;  ///< Since it last entered the table.

  static Usage of(const Node& node) {
    const unsigned bits = node.usage().load(std::memory_order_relaxed);
    return {.last_tick = bits >> 5, .uses = bits & most_uses, .was_hit = (bits & 16) != 0};
  }

  void store_in(const Node& node) const {
    node.usage().store(static_cast<std::uint16_t>(last_tick << 5 | (was_hit ? 16 : 0) | uses),
                       std::memory_order_relaxed);
  }

  [[nodiscard]] unsigned age(unsigned now) const {
    // Another thread may have stamped a tick that this one has not seen yet.
    constexpr unsigned lead = 8;
    return std::max((now + lead - last_tick) & tick_mask, lead) - lead;
  }

  [[nodiscard]] unsigned with_one_more_use() const { return std::min(uses + 1, most_uses); }
};

class UsageClock {
 public:
  /// The ticks that pass while as many keys arrive as the table holds.
  static constexpr unsigned ticks_per_turnover = 16;

  [[nodiscard]] unsigned now() const { return now_.load(std::memory_order_relaxed); }

  void record_access(const Node& node) const {
    const Usage usage = Usage::of(node);
    const unsigned tick = now();
    if (((tick - usage.last_tick) & Usage::tick_mask) <= usage.uses / 2) [[likely]] {
      return;
    }
    Usage{.last_tick = tick, .uses = usage.with_one_more_use(), .was_hit = true}.store_in(node);
  }

  /// A tick has passed for a shard that owns one in `2^depth` hashes.
  void advance(std::uint32_t depth) {
    const std::uint64_t step = (std::uint64_t{1} << fraction_bits) >> depth;
    const std::uint64_t before = progress_.fetch_add(step, std::memory_order_relaxed);
    if ((before + step) >> fraction_bits != before >> fraction_bits) now_.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  static constexpr unsigned fraction_bits = 32;

  alignas(cache_line) std::atomic<unsigned> now_{0};
  alignas(cache_line) std::atomic<std::uint64_t> progress_{0};
};

}  // namespace cachestore::detail::table_parts
