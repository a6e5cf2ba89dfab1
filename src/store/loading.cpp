#include <algorithm>

#include <cachestore/errors.hpp>

#include "store/fetch.hpp"
#include "store/removal.hpp"
#include "store/rules.hpp"

namespace cachestore::detail {
namespace {

// Until when tags must last for a load that begins now. A block may yet shorten a lifetime of `never`, or throw, so
// a record is made permanent only at publication.
Instant tag_horizon(const Settings& settings, Instant now) {
  const Instant load_ends = after(now, settings.lock_ttl + lease_afterlife);
  const Millis lifetime = lifetime_of(settings, now) + settings.jitter;
  if (lifetime >= never) return load_ends;
  return std::max(load_ends, after(now, lifetime + grace_for(settings, lifetime)));
}

Operation if_ends_with(Operation::Kind kind, const Slot& slot, std::string_view expected) {
  return {.kind = kind,
          .condition = Condition::ends_with,
          .key = slot.name(),
          .expected = expected,
          .neighbour = slot.read.neighbour};
}

bool is_misuse(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const BatchError&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

void Fetch::load(Instant now) {
  // Nobody here could poll while the block runs, so the followers must find another leader.
  for (Item& item : items_) {
    if (item.stage != Stage::polling) continue;
    flights_.leave(item.seat);
    item.stage = Stage::unread;
  }
  const Items items = at(Stage::loading);
  Stamps stamps(call_);
  if (!stamps.empty() && std::ranges::any_of(items, &Item::leased) &&
      !stamps.secure(tag_horizon(call_.settings, now))) {
    release(items);
  }

  std::pmr::vector<std::size_t> positions(call_.arena());
  positions.reserve(items.size());
  for (Item* item : items) {
    positions.push_back(item->value.position);
    if (item->seat.leads) flights_.begin_load(*item->seat.flight, now, call_.settings.lock_ttl);
  }
  if (mode_ != Mode::through) call_.engine.tallies.local().loads.add(items.size());
  loaded = true;
  waiting_since_.reset();
  clock_at_last_wait_.reset();

  Fill fill;
  try {
    call_.run_block([&] { load_.run(positions, fill); });
  } catch (...) {
    if (!recover(items, std::current_exception())) throw;
    return;
  }
  publish(items, fill, stamps);
  for (Item* item : items) {
    const bool is_shared = mode_ != Mode::through && item->result.refusal.empty();
    flights_.leave(item->seat, is_shared ? &item->result.payload : nullptr);
    finish(*item, Trace::Result::miss);
  }
}

bool Fetch::recover(Items items, const std::exception_ptr& error) {
  if (mode_ == Mode::through) {
    erase_keys(call_, {&outcome, 1});  // The source may have changed all the same.
    return false;
  }
  release(items);
  for (Item* item : items) flights_.leave(item->seat, nullptr, error);
  bool recovered = error != nullptr && mode_ != Mode::refresh;
  for (Item* item : items) {
    recovered = recovered && fall_back(*item, error);
    if (!recovered) finish(*item, Trace::Result::miss);
  }
  return recovered;
}

bool Fetch::fall_back(Item& item, const std::exception_ptr& error) {
  const Instant now = call_.now();
  const Entry* const old = usable(item, now);
  if (old == nullptr || old->kind == ValueKind::raw || !is_within(call_.settings.stale_if_error, *old, now) ||
      is_misuse(error) || !serve(item, Trace::Result::stale_hit, now)) {
    return false;
  }
  call_.report(Event::Kind::load_error, item.value.key,
               "the block threw, and the old value was served: " + describe(error));
  return true;
}

void Fetch::publish(Items items, const Fill& fill, Stamps& stamps) {
  const Settings& settings = call_.settings;
  const Instant now = call_.now();
  const std::string stamp_bytes = stamps.bytes();
  const bool forced = mode_ == Mode::force || mode_ == Mode::through;
  std::pmr::vector<Item*> storable(call_.arena());
  std::vector<Operation> removals;
  Instant kept_until;
  for (Item* item : items) {
    item->result.encode(call_, load_.encode, item->value.position);
    const bool declined = is_declined(fill, settings, item->result.payload);
    if (declined && mode_ != Mode::through) continue;
    const Millis lifetime = draw_lifetime(call_, fill.lifetime(), now);
    if (item->leased && !declined && item->result.refusal.empty() && lifetime > Millis(0)) {
      Entry entry = new_entry(settings, item->result.payload, lifetime, now);
      entry.stamps = stamp_bytes;
      kept_until = std::max(kept_until, entry.kept_until());
      item->publication = pack(call_, item->value.key, entry, now);
    }
    if (item->publication.ttl > Millis(0) || (item->leased && lifetime <= Millis(0))) storable.push_back(item);
  }
  // If the tags are gone the entry is born invalid, which frees the lease as well as anything.
  if (!storable.empty()) stamps.secure(kept_until);
  if (settings.raw) {
    publish_raw(storable);
  } else {
    publish_entries(storable);
  }

  // A forced load means that the old value is wrong, whether or not the new one could be stored. Only a saver minds
  // having been overtaken: its save may be the later one.
  for (Item* item : items) {
    const bool declined = is_declined(fill, settings, item->result.payload);
    const bool overtaken = item->published == Status::conflict;
    if (!forced || item->published == Status::done || (mode_ == Mode::force && (declined || overtaken))) continue;
    if (fault_in_key(item->value.key) == nullptr) removals.push_back(removal_of(item->value.name()));
  }
  release(items);
  if (!removals.empty()) execute_after_raw_leases(call_, removals);

  if (mode_ != Mode::through) return;
  const Item& item = *items.front();
  const std::string& refusal = item.result.refusal.empty() ? item.publication.refusal : item.result.refusal;
  if (!removals.empty() && !removals.front().confirmed()) {
    outcome = outcome_of(removals.front());
  } else {
    outcome = refusal.empty() ? Outcome(true) : Outcome::failure(refusal);
  }
}

void Fetch::publish_entries(Items items) {
  operations_.clear();
  for (const Item* item : items) {
    const Packed& packed = item->publication;
    const auto kind = packed.ttl > Millis(0) ? Operation::Kind::put : Operation::Kind::erase;
    Operation& change = operations_.emplace_back(if_ends_with(kind, item->value, token_bytes(item->claim.bytes)));
    change.value = packed.bytes;
    change.ttl = packed.ttl;
  }
  call_.execute(operations_);
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i]->published = operations_[i].status;
    items[i]->leased = operations_[i].status == Status::refused;
  }
}

// The lease and the value are two keys, so the lease is checked before the value is stored, and again after.
void Fetch::publish_raw(Items candidates) {
  std::vector<Slot*> leases;
  for (Item* item : candidates) leases.push_back(item->beside);
  look(call_, leases, Reading::direct);

  std::vector<Item*> items;
  std::vector<Operation> stores;
  for (Item* item : candidates) {
    const Operation& lease = item->beside->read;
    if (lease.status != Status::done || !lease.bytes.ends_with(token_bytes(item->claim.bytes))) {
      item->published = lease.confirmed() ? Status::conflict : Status::failed;
      item->leased = false;
      continue;
    }
    const Packed& packed = item->publication;
    const auto kind = packed.ttl > Millis(0) ? Operation::Kind::put : Operation::Kind::erase;
    Operation& store = stores.emplace_back(unless_changed(kind, item->value.read));
    if (mode_ != Mode::fetch || kind == Operation::Kind::erase) store.condition = Condition::none;
    store.value = packed.bytes;
    store.ttl = packed.ttl;
    store.quiet = true;
    items.push_back(item);
  }
  call_.execute(stores);

  std::vector<Item*> stored;
  std::vector<Operation> checks;
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i]->published = stores[i].status == Status::absent ? Status::done : stores[i].status;
    if (stores[i].status != Status::done && stores[i].status != Status::failed) continue;
    stored.push_back(items[i]);
    checks.push_back(if_ends_with(Operation::Kind::erase, *items[i]->beside, token_bytes(items[i]->claim.bytes)));
  }
  call_.execute(checks);

  std::vector<Operation> retractions;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    stored[i]->leased = false;
    if (checks[i].status == Status::done) continue;
    stored[i]->published = Status::conflict;
    Operation& retraction = retractions.emplace_back(removal_of(stored[i]->value.name()));
    retraction.condition = Condition::equals;
    retraction.expected = stored[i]->publication.bytes;
    retraction.raw = true;
  }
  call_.execute(retractions);
}

void Fetch::release(Items items) {
  if (std::ranges::none_of(items, &Item::leased)) return;
  const Instant now = call_.now();
  std::vector<Packed> kept;
  std::vector<Operation> changes;
  kept.reserve(items.size());
  for (Item* item : items) {
    if (!std::exchange(item->leased, false)) continue;
    // On condition of the whole lease: after a takeover it is the new holder's to free.
    Operation& change =
        changes.emplace_back(if_ends_with(Operation::Kind::erase, item->lease_slot(), lease_bytes(item->claim.bytes)));
    auto entry = parse_entry(item->claim.bytes, Checksum::skip);
    if (!entry || freshness(*entry, now) == Freshness::gone) continue;
    entry->lease.reset();
    change.kind = Operation::Kind::put;
    change.value = kept.emplace_back(repack(call_, *entry, now)).bytes;
    change.ttl = kept.back().ttl;
  }
  call_.execute(changes);
}

}  // namespace cachestore::detail
