// A counter is an entry with a 64-bit payload, so it expires as exactly as any other and is signed on every backend.

#include <fmt/format.h>

#include <cachestore/cache_store.hpp>

#include "store/edit.hpp"
#include "store/tags.hpp"
#include "store/writes.hpp"

namespace cachestore {
namespace detail {
namespace {

struct Step {
  bool negative;
  std::uint64_t magnitude;

  [[nodiscard]] std::optional<std::int64_t> from(std::int64_t count) const {
    std::int64_t sum = 0;
    const bool overflows =
        negative ? __builtin_sub_overflow(count, magnitude, &sum) : __builtin_add_overflow(count, magnitude, &sum);
    return overflows ? std::nullopt : std::optional(sum);
  }
};

void drop_what_does_not_apply(Settings& settings) {
  settings.raw = false;
  settings.jitter = Millis(0);
}

// The slot's counter; null when the key counts as absent.
const Entry* counter_in(const Slot& slot, const Settings& settings, Instant now) {
  const Entry* const value = editable(slot, settings, now);
  if (slot.is_unreadable() || (value != nullptr && value->kind != ValueKind::counter)) {
    throw CounterError(
        fmt::format("cachestore: {:?} holds a value that is no counter; write_counter sets one", slot.key));
  }
  return value;
}

Entry new_counter(const Settings& settings, std::string_view payload, Instant now) {
  return new_entry(settings, {ValueKind::counter, payload}, lifetime_of(settings, now), now);
}

enum class Native : std::uint8_t { counted, unconfirmed, declined };

// One round trip, where the backend can add in place and the counter has no optional part.
Native add_natively(Call& call, Step step, std::int64_t& count) {
  const Settings& settings = call.settings;
  const auto amount = step.from(0);
  if (!call.engine.traits.increments || settings.has_tags() || settings.version || !amount) return Native::declined;
  const Instant now = call.now();
  if (lifetime_of(settings, now) <= Millis(0) || fault_in_key(call.keys[0]) != nullptr) return Native::declined;

  const Packed first = repack(call, new_counter(settings, count_payload(*amount), now), now);
  Operation increment{.kind = Operation::Kind::increment,
                      .key = call.name_of(call.keys[0]),
                      .value = first.bytes,
                      .ttl = first.ttl,
                      .amount = *amount,
                      .now = now};
  call.execute(increment);
  if (increment.status == Status::conflict) return Native::declined;
  if (!increment.confirmed()) return Native::unconfirmed;
  const auto counter = parse_entry(increment.bytes, call.engine.checksum);
  if (!counter || counter->kind != ValueKind::counter) return Native::declined;  // Damaged; the general way says so.
  count = count_of(*counter);
  return Native::counted;
}

Outcome add_by_editing(Call& call, Step step, std::int64_t& count) {
  return edit(call, {}, [&](Slot& slot, Instant now) -> Change {
    const Entry* const old = counter_in(slot, call.settings, now);
    const auto sum = step.from(old != nullptr ? count_of(*old) : 0);
    if (!sum) throw CounterError(fmt::format("cachestore: the counter {:?} would overflow", slot.key));
    count = *sum;
    const std::string payload = count_payload(count);
    if (old != nullptr) {
      Entry entry = *old;
      entry.payload = payload;
      entry.lease.reset();
      return Change::store(repack(call, entry, now));
    }

    if (lifetime_of(call.settings, now) <= Millis(0)) return {.outcome = Outcome(true)};
    Entry entry = new_counter(call.settings, payload, now);
    Stamps stamps(call);
    if (!stamps.secure(entry.kept_until())) return {.outcome = Outcome::failure("its tags were not confirmed")};
    const std::string stamp_bytes = stamps.bytes();
    entry.stamps = stamp_bytes;
    return Change::store(repack(call, entry, now));
  });
}

}  // namespace
}  // namespace detail

std::optional<std::int64_t> CacheStore::add(std::string_view key, bool negative, std::uint64_t magnitude,
                                            const Options& options) {
  detail::Call call(*engine_, negative && magnitude != 0 ? "decrement" : "increment", {&key, 1}, options);
  detail::drop_what_does_not_apply(call.settings);
  const detail::Step step{negative, magnitude};
  std::int64_t count = 0;
  const detail::Native native = detail::add_natively(call, step, count);
  if (native == detail::Native::unconfirmed) return std::nullopt;  // Never tried again: it may have counted.
  if (native == detail::Native::declined && detail::add_by_editing(call, step, count).failed()) return std::nullopt;
  call.note(Trace::Result::done);
  return count;
}

std::optional<std::int64_t> CacheStore::read_counter(Key key, const Options& options) {
  const std::string_view view = key.view();
  detail::Call call(*engine_, "read_counter", {&view, 1}, options);
  detail::drop_what_does_not_apply(call.settings);
  detail::Slot slot(call, 0);
  look(call, slot, detail::Reading::direct);
  const detail::Entry* const counter = detail::counter_in(slot, call.settings, call.now());
  call.count(counter != nullptr ? Trace::Result::hit : Trace::Result::miss);
  return counter != nullptr ? std::optional(count_of(*counter)) : std::nullopt;
}

Outcome CacheStore::write_counter(Key key, std::int64_t count, const Options& options) {
  const std::string_view view = key.view();
  detail::Call call(*engine_, "write_counter", {&view, 1}, options);
  detail::drop_what_does_not_apply(call.settings);
  const auto encode = [count](std::size_t, bool, std::string& buffer) {
    return detail::Payload{ValueKind::counter, buffer = detail::count_payload(count)};
  };
  Outcome outcome;
  write_values(call, encode, {&outcome, 1});
  return outcome;
}

}  // namespace cachestore
