#pragma once

#include <span>

#include <cachestore/detail/transfer.hpp>
#include <cachestore/outcome.hpp>

#include "store/call.hpp"

namespace cachestore::detail {

/// Stores a value under each of the call's keys.
void write_values(Call& call, Encoder encoder, std::span<Outcome> outcomes);

}  // namespace cachestore::detail
