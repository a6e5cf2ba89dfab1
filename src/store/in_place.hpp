#pragma once

// The memory store's commonest miss and write, straight on its table. They apply the same rules and show the same
// bytes as the general path, to which they hand any other case before they have changed anything. What they skip is
// the bookkeeping for batches, servers and old values, which costs several times the work itself.

#include <optional>

#include <cachestore/detail/transfer.hpp>
#include <cachestore/outcome.hpp>

#include "store/call.hpp"

namespace cachestore::detail {

/// Fetches one key that is absent, and that nobody else is loading. False when it did nothing.
bool fill_in_place(Call& call, const Load& load);

/// Writes one key. Nothing when it did nothing.
std::optional<Outcome> write_in_place(Call& call, Encoder encoder);

}  // namespace cachestore::detail
