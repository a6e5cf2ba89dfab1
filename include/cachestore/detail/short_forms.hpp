#pragma once

// The short forms of a call, which give lengths of time in place of `Options`.

#include <cachestore/export.hpp>
#include <cachestore/options.hpp>

namespace cachestore::detail {

/// False for lengths that remove the older value, or are wrong.
constexpr bool allows_hit(Duration expires_in = never, Duration race_condition_ttl = Millis(0)) {
  return expires_in.millis() > Millis(0) && race_condition_ttl.millis() >= Millis(0);
}

// Options are built only after a miss, and by the library, whose flags make clearing a struct cheap.
CACHESTORE_API const Options& options_of();
CACHESTORE_API Options options_of(Duration expires_in);
CACHESTORE_API Options options_of(Duration expires_in, Duration race_condition_ttl);
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the result is used within the call.
inline const Options& options_of(const Options& options) { return options; }

}  // namespace cachestore::detail
