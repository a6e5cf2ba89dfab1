// The calls that store a value which the caller gives.

#include <cachestore/cache_store.hpp>

#include "store/edit.hpp"
#include "store/in_place.hpp"
#include "store/removal.hpp"
#include "store/tags.hpp"
#include "store/writes.hpp"

namespace cachestore {
namespace detail {
namespace {

/// Turns the call's values into bytes, which share one reading of the tags.
class Packer {
 public:
  Packer(Call& call, Encoder encoder) : call_(call), encoder_(encoder), now_(call.now()) {
    Stamps stamps(call);
    const Millis shortest = lifetime_of(call.settings, now_);
    if (stamps.empty() || shortest <= Millis(0)) return;
    const Millis longest = shortest + call.settings.jitter;
    stamped_ = stamps.secure(after(now_, longest + grace_for(call.settings, longest)));
    stamps_ = stamps.bytes();
  }

  /// A lifetime of zero or less gives no bytes, no refusal and no `ttl`.
  Packed pack_value(std::size_t position) {
    const Millis lifetime = draw_lifetime(call_, std::nullopt, now_);
    if (lifetime <= Millis(0)) return {};
    if (!stamped_) return {.refusal = "the server did not confirm the value's tags"};
    Encoded value;
    value.encode(call_, encoder_, position);
    if (!value.refusal.empty()) return {.refusal = std::move(value.refusal)};
    Entry entry = new_entry(call_.settings, value.payload, lifetime, now_);
    entry.stamps = stamps_;
    return pack(call_, call_.keys[position], entry, now_);
  }

 private:
  Call& call_;
  Encoder encoder_;
  Instant now_;
  std::string stamps_;
  bool stamped_ = true;
};

void write_where_absent(Call& call, Packer& packer, std::span<Outcome> outcomes) {
  std::vector<std::optional<Packed>> values(outcomes.size());
  const auto decide = [&](Slot& slot, Instant now) -> Change {
    if (editable(slot, call.settings, now) != nullptr) return {};
    std::optional<Packed>& value = values[slot.position];
    if (!value) value = packer.pack_value(slot.position);
    if (value->refused()) return {.outcome = Outcome::failure(value->refusal)};
    return value->ttl > Millis(0) ? Change::store(*value) : Change();
  };
  edit(call, {.expects_absent = true}, decide, outcomes);
}

void overwrite(Call& call, Packer& packer, std::span<Outcome> outcomes) {
  std::pmr::vector<Packed> values(call.arena());
  std::pmr::vector<Operation> changes(call.arena());
  values.reserve(outcomes.size());
  changes.reserve(outcomes.size());
  for (std::size_t position = 0; position < outcomes.size(); ++position) {
    const std::string_view key = call.keys[position];
    if (const char* fault = fault_in_key(key)) {
      call.report(Event::Kind::not_stored, key.substr(0, max_key_size), fault);
      outcomes[position] = Outcome::failure(fault);
      continue;
    }
    // Where there is nothing to store, the older value still has to go.
    const Packed& value = values.emplace_back(packer.pack_value(position));
    Operation& change = changes.emplace_back(removal_of(call.name_of(key)));
    if (value.ttl <= Millis(0)) continue;
    change.kind = Operation::Kind::put;
    change.value = value.bytes;
    change.ttl = value.ttl;
    change.raw = call.settings.raw;
  }
  if (call.settings.raw) {
    execute_after_raw_leases(call, changes);
  } else {
    call.execute(changes);
  }

  std::size_t next = 0;
  for (Outcome& outcome : outcomes) {
    if (outcome.failed()) continue;
    const Operation& change = changes[next];
    const Packed& value = values[next++];
    if (!change.confirmed() || change.kind == Operation::Kind::put) {
      outcome = outcome_of(change);
    } else if (value.refused()) {
      outcome = Outcome::failure(value.refusal);
    }
    call.note(outcome);
  }
}

}  // namespace

void write_values(Call& call, Encoder encoder, std::span<Outcome> outcomes) {
  if (outcomes.empty()) return;
  Packer packer(call, encoder);
  if (call.settings.unless_exist) {
    write_where_absent(call, packer, outcomes);
  } else {
    overwrite(call, packer, outcomes);
  }
}

}  // namespace detail

Outcome CacheStore::write_one(std::string_view key, const Options& options, detail::Encoder encode) {
  detail::Call call(*engine_, "write", {&key, 1}, options);
  if (auto outcome = write_in_place(call, encode)) return std::move(*outcome);
  Outcome outcome;
  write_values(call, encode, {&outcome, 1});
  return outcome;
}

std::vector<Outcome> CacheStore::write_many(detail::KeyViews keys, const Options& options, detail::Encoder encode) {
  detail::Call call(*engine_, "write_multi", keys, options);
  std::vector<Outcome> outcomes(keys.size());
  write_values(call, encode, outcomes);
  return outcomes;
}

}  // namespace cachestore
