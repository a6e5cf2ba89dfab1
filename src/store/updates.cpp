// The calls that change part of an entry: its value or its lifetime.

#include <cachestore/cache_store.hpp>

#include "store/edit.hpp"
#include "store/removal.hpp"
#include "store/tags.hpp"

namespace cachestore {

using detail::Call;
using detail::Change;
using detail::Entry;
using detail::Slot;

Outcome CacheStore::update_one(std::string_view key, const Options& options, const detail::Load& load) {
  Call call(*engine_, "update", {&key, 1}, options);
  if (call.settings.raw && !options.expires_in && !options.expires_at) {
    throw std::invalid_argument("cachestore: a raw value does not record its expiry, so update needs expires_in");
  }
  return edit(call, {.invalidates = true}, [&](Slot& slot, Instant now) -> Change {
    const Entry* const old = editable(slot, call.settings, now);
    if (old == nullptr || !deliver_copy(call, slot, load.receiver)) return {};
    Fill unused;
    call.run_block([&] { load.run({&slot.position, 1}, unused); });
    detail::Encoded value;
    value.encode(call, load.encode, 0);
    if (!value.refusal.empty()) return Change::store({.refusal = std::move(value.refusal)});

    Entry entry = *old;
    entry.kind = value.payload.kind;
    entry.payload = value.payload.bytes;
    entry.plain_size.reset();
    entry.lease.reset();
    std::string count;
    if (old->kind == ValueKind::counter) {
      const auto number = detail::from_decimal<std::int64_t>(entry.payload);
      if (!number) throw CounterError("cachestore: update gave a counter a value that it cannot hold");
      entry.kind = ValueKind::counter;
      entry.payload = count = detail::count_payload(*number);
    } else if (call.settings.raw) {
      entry.fresh_until = after(now, draw_lifetime(call, std::nullopt, now));
    }
    return Change::store(pack(call, slot.key, entry, call.now()));
  });
}

Outcome CacheStore::expire(Key key, const Options& options) {
  const std::string_view view = key.view();
  Call call(*engine_, "expire", {&view, 1}, options);
  return edit(call, {.invalidates = true}, [&](Slot& slot, Instant now) -> Change {
    // What has no header, such as a raw value, has no stale window either.
    if (slot.is_unreadable() || (slot.entry && slot.entry->kind == ValueKind::raw)) {
      return {.kind = Change::Kind::erase, .outcome = Outcome(true)};
    }
    const Entry* const old = slot.kept(now);
    // A dead entry goes too: a local tier or scope whose copy of a tag lags would still take it for valid.
    if (old == nullptr) return {.kind = Change::Kind::erase};
    Entry entry = expired(*old, call.settings, now);
    entry.lease.reset();
    const bool was_served = is_served(freshness(*old, now));
    // The bytes must differ, or a `touch` that read the value while it was fresh could still revive it.
    if (!was_served) entry.grace += Millis(1);
    Change change = Change::store(repack(call, entry, now));
    change.outcome = Outcome(was_served);
    return change;
  });
}

Outcome CacheStore::touch(Key key, Duration expires_in, const Options& options) {
  const std::string_view view = key.view();
  Call call(*engine_, "touch", {&view, 1}, options);
  const bool removes = expires_in.millis() <= Millis(0);
  return edit(call, {.invalidates = removes}, [&](Slot& slot, Instant now) -> Change {
    const Entry* const old = editable(slot, call.settings, now);
    if (removes) return {.kind = Change::Kind::erase, .outcome = Outcome(old != nullptr)};
    if (old == nullptr) return {};

    Entry entry = *old;
    entry.lease.reset();
    const bool is_counter = entry.kind == ValueKind::counter;
    start_life(entry, call.settings, is_counter ? expires_in.millis() : draw_lifetime(call, expires_in, now), now);
    // A window that the value was written with outlasts the touch.
    if (old->grace > detail::default_grace) entry.grace = std::max(entry.grace, old->grace);
    if (!detail::Stamps(call, entry.stamps).secure(entry.kept_until())) {
      return {.outcome = Outcome::failure("the value's tags could not be given the new lifetime")};
    }
    return Change::store(repack(call, entry, now));
  });
}

}  // namespace cachestore
