#pragma once

// Unconditional changes. A raw key's lease lies beside it, and must go before the key changes: otherwise its holder
// could store an old value in between, and find the lease still there.

#include <span>

#include <cachestore/backend.hpp>

#include "store/call.hpp"

namespace cachestore::detail {

inline Operation removal_of(std::string_view name) {
  return {.kind = Operation::Kind::erase, .key = name, .invalidates = true};
}

/// Runs changes to users' keys, each after the lease beside its key has gone.
void execute_after_raw_leases(Call& call, std::span<Operation> changes);

/// Removes the leases beside all of the call's keys.
void stop_raw_loads(Call& call, bool invalidates);

/// Erases the call's keys.
void erase_keys(Call& call, std::span<Outcome> outcomes);

}  // namespace cachestore::detail
