#pragma once

// The options of a call's short forms. They are built only after a miss, and by the library, which does so faster than
// a compiler's default way of clearing a struct.

#include <cachestore/export.hpp>
#include <cachestore/options.hpp>

namespace cachestore::detail {

CACHESTORE_API const Options& options_of();
CACHESTORE_API Options options_of(Duration expires_in);
CACHESTORE_API Options options_of(Duration expires_in, Duration race_condition_ttl);
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the result is used within the call.
inline const Options& options_of(const Options& options) { return options; }

}  // namespace cachestore::detail
