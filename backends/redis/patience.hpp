#pragma once

#include <algorithm>
#include <atomic>

#include <cachestore/time.hpp>

#include "redis/link_error.hpp"

namespace cachestore::detail::redis {

/// How long to wait: until a deadline, or until it is cancelled. Waits are cut into slices to notice the
/// latter, since a descriptor to wake them with would be shared with forked children.
struct Patience {
  static constexpr Millis slice{100};

  Deadline deadline;
  const std::atomic<bool>* cancelled;

  [[nodiscard]] Deadline::duration left() const { return deadline - Deadline::clock::now(); }

  /// How long the next wait may be. Throws when there may be none.
  [[nodiscard]] Millis next_slice(const char* timeout_cause) const {
    if (cancelled->load(std::memory_order_relaxed)) throw LinkError("the store no longer uses it");
    const auto rest = std::chrono::ceil<Millis>(left());
    if (rest <= Millis(0)) throw LinkError(timeout_cause);
    return std::min(rest, slice);
  }

  /// One of `parts` equal shares of the time left.
  [[nodiscard]] Patience share(int parts) const { return {Deadline::clock::now() + left() / parts, cancelled}; }
};

}  // namespace cachestore::detail::redis
