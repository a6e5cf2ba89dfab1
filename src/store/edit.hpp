#pragma once

// Atomic read, decide and write, for every call whose change depends on what the key holds.

#include <span>

#include <cachestore/detail/function_ref.hpp>
#include <cachestore/outcome.hpp>

#include "store/slot.hpp"
#include "store/values.hpp"

namespace cachestore::detail {

/// What to do with a key, and what to tell the caller once that is confirmed.
struct Change {
  enum class Kind : std::uint8_t {
    none,  ///< The value stays. A load under way still loses its right to publish.
    put,
    erase,
  };

  Kind kind = Kind::none;
  Packed packed{};
  Outcome outcome{};

  /// Stores the bytes, or else erases the key: when they were refused, or their time is over.
  static Change store(Packed packed);
};

struct EditRules {
  /// If it is not confirmed, the old value must go all the same.
  bool invalidates = false;
  /// Try first as if the keys were absent, which saves a read where they mostly are.
  bool expects_absent = false;
};

using Decide = FunctionRef<Change(Slot&, Instant now)>;

/// Applies `decide` to each of the call's keys, again for those that change meanwhile, for up to `wait_timeout`.
void edit(Call& call, EditRules rules, Decide decide, std::span<Outcome> outcomes);

inline Outcome edit(Call& call, EditRules rules, Decide decide) {
  Outcome outcome;
  edit(call, rules, decide, {&outcome, 1});
  return outcome;
}

/// The slot's value if it is fresh. To a change, an extended one has expired.
inline const Entry* editable(const Slot& slot, const Settings& settings, Instant now) {
  const Entry* const value = slot.served(settings, now);
  return value != nullptr && !value->extended_from ? value : nullptr;
}

}  // namespace cachestore::detail
