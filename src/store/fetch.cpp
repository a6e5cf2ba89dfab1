#include "store/fetch.hpp"

#include <unordered_map>

#include <cachestore/cache_store.hpp>

#include "store/in_place.hpp"
#include "store/resident.hpp"
#include "store/rules.hpp"

namespace cachestore {
namespace detail {
namespace {

// A key that changes under this many claims in a row is being overwritten faster than it can be loaded.
constexpr int max_lost_claims = 16;

}  // namespace

Fetch::Fetch(Call& call, const Load& load, Mode mode)
    : call_(call),
      load_(load),
      mode_(mode),
      flights_(call.engine.flights.get()),
      items_(call.arena()),
      raw_leases_(call.arena()),
      chosen_(call.arena()),
      operations_(call.arena()) {
  const Settings& settings = call.settings;
  const Millis lifetime = settings.expires_at ? lifetime_of(settings, call.now()) : settings.expires_in;
  // A lifetime that is over removes the older value, so there is nothing to hit.
  if (mode == Mode::fetch && (settings.force || lifetime <= Millis(0))) mode_ = Mode::force;
}

Fetch::~Fetch() {
  for (Item& item : items_) {
    if (item.seat.leads) flights_.leave(item.seat);
  }
}

void Fetch::run() {
  add_items();
  if (items_.empty()) return;
  read(at(Stage::unread), mode_ == Mode::fetch ? Reading::lookup : Reading::direct);
  if (mode_ == Mode::fetch && call_.engine.scopes && call_.engine.scopes->is_open()) look_past_scope();
  for (bool is_first_round = true;; is_first_round = false) {
    const Instant now = call_.now();
    if (is_first_round && items_.size() > 1) set_aside_repeats();
    for (Item& item : items_) {
      if (item.stage == Stage::undecided) decide(item, now);
    }
    claim(at(Stage::claiming), now);

    // Lost claims are settled first, so that the block is called once for all that this caller loads.
    if (at(Stage::unread).empty()) {
      if (!at(Stage::loading).empty()) {
        load(now);
      } else if (at(Stage::done).size() < items_.size()) {
        wait();
      }
      if (at(Stage::done).size() == items_.size()) return;
    }
    read(at(Stage::unread), Reading::direct);
  }
}

void Fetch::add_items() {
  for (std::size_t position = 0; position < call_.keys.size(); ++position) {
    const Resident found = mode_ == Mode::fetch ? serve_resident(call_, position, load_.receiver) : Resident::unknown;
    if (is_served(found)) continue;
    if (items_.empty()) {
      items_.reserve(call_.keys.size() - position);
      chosen_.reserve(items_.capacity());
      if (call_.settings.raw) raw_leases_.reserve(items_.capacity());
    }
    Item& item = items_.emplace_back(call_, position);
    if (call_.settings.raw) item.beside = &raw_leases_.emplace_back(item.value.lease_slot(call_));
    if (found == Resident::absent) item.stage = Stage::undecided;
    item.hash = flights_.hash(item.value.key);
    item.arrival = flights_.arrive(item.hash);
  }
}

void Fetch::set_aside_repeats() {
  std::pmr::unordered_map<std::string_view, std::size_t> firsts(call_.arena());
  const Instant now = call_.now();
  for (Item& item : items_) {
    // Hits first: a batch of them should not pay for the map.
    const Entry* const value = mode_ == Mode::fetch ? item.value.served(call_.settings, now) : nullptr;
    if (value != nullptr && serve(item, value->extended_from ? Trace::Result::stale_hit : Trace::Result::hit, now)) {
      continue;
    }
    const auto [first, is_new] = firsts.try_emplace(item.value.key, item.value.position);
    if (is_new) continue;
    repeats.push_back({item.value.position, first->second});
    finish(item, Trace::Result::miss);
  }
}

Fetch::Items Fetch::at(Stage stage) {
  chosen_.clear();
  for (Item& item : items_) {
    if (item.stage == stage) chosen_.push_back(&item);
  }
  return chosen_;
}

void Fetch::read(Items items, Reading reading) {
  if (items.empty()) return;
  std::vector<Slot*> slots;
  std::vector<Slot*> earlier;
  slots.reserve(items.size());
  // A batch for several servers keeps no order, so there the leases take a round trip of their own.
  std::vector<Slot*>& leases = call_.engine.traits.ordered || mode_ != Mode::fetch ? slots : earlier;
  for (Item* item : items) {
    item->stage = Stage::undecided;
    if (item->is_offline()) continue;
    item->unfit = false;
    // A raw hit needs no lease. Later the lease is read first: once it has gone, its value is there.
    if (item->beside != nullptr && reading == Reading::direct) leases.push_back(item->beside);
    slots.push_back(&item->value);
  }
  look(call_, earlier, reading);
  look(call_, slots, reading);
}

// A claim tests what a scope remembered of the entry. Nothing would test its memory of a tag or of another's lease.
void Fetch::look_past_scope() {
  const Instant now = call_.now();
  for (Item& item : items_) {
    const Slot& slot = item.value;
    if (slot.entry && (slot.revoked || slot.entry->lease) && slot.served(call_.settings, now) == nullptr) {
      item.stage = Stage::unread;
    }
  }
  read(at(Stage::unread), Reading::direct);
}

const Entry* Fetch::usable(const Item& item, Instant now) const {
  return item.unfit ? nullptr : item.value.usable(call_.settings, now);
}

const Lease* Fetch::live_lease(Item& item, Instant now) const {
  const std::optional<Entry>& entry = item.lease_slot().entry;
  if (item.is_offline() || !entry || !is_live(entry->lease, now)) return nullptr;
  return entry->lease->holder != item.patience.overdue_holder ? &*entry->lease : nullptr;
}

bool Fetch::serve(Item& item, Trace::Result result, Instant now) {
  item.unfit = !deliver(call_, item.value, load_.receiver, now);
  if (!item.unfit)
    finish(item, item.patience.awaited_token != 0 && result == Trace::Result::hit ? Trace::Result::miss : result);
  return !item.unfit;
}

void Fetch::finish(Item& item, Trace::Result result) {
  if (item.seat.flight) flights_.leave(item.seat);
  item.stage = Stage::done;
  if (mode_ == Mode::fetch || mode_ == Mode::force) call_.count(result);
}

Flights::Role Fetch::join(Item& item, const Lease* lease, bool alone, Instant now) {
  return flights_.join({.key = item.value.key,
                        .hash = item.hash,
                        .version = call_.settings.version,
                        .arrival = item.arrival,
                        .lease_holder = lease != nullptr ? lease->holder : 0,
                        .overdue_holder = item.patience.overdue_holder,
                        .now = now,
                        .offline = item.is_offline(),
                        .alone = alone},
                       item.seat);
}

void Fetch::decide(Item& item, Instant now) {
  if (mode_ != Mode::fetch) {
    decide_to_force(item, now);
    return;
  }
  const Entry* const value = usable(item, now);
  if (value != nullptr && is_served(freshness(*value, now)) &&
      serve(item, value->extended_from ? Trace::Result::stale_hit : Trace::Result::hit, now)) {
    return;
  }
  const auto serve_stale = [&] {
    return usable(item, now) != nullptr && is_within(call_.settings.race_condition_ttl, *value, now) &&
           serve(item, Trace::Result::stale_hit, now);
  };
  const Lease* const lease = live_lease(item, now);
  if (lease != nullptr && serve_stale()) return;

  Patience& patience = item.patience;
  if (lease != nullptr) {
    // Another token means that the awaited load is over. Unless it stored something, waiting again is unlikely to pay.
    const Entry* const stored = item.value.kept(now);
    if (patience.awaited_token != 0 && patience.awaited_token != lease->token &&
        (stored == nullptr || freshness(*stored, now) != Freshness::fresh)) {
      patience.waits_for_others = false;
    }
    patience.awaited_token = lease->token;
    watch(item, lease->holder, lease->length);
  }

  const bool may_wait = time_to_wait().count() > 0;
  switch (join(item, lease, !patience.follows || !may_wait, now)) {
    case Flights::Role::nested: item.stage = Stage::loading; break;
    case Flights::Role::follower:
      if (!serve_stale()) item.stage = Stage::following;
      break;
    case Flights::Role::leader:
      if (lease != nullptr) {
        item.stage = may_wait && patience.waits_for_others ? Stage::polling : Stage::loading;
      } else {
        item.stage = item.is_offline() || item.lost_claims >= max_lost_claims ? Stage::loading : Stage::claiming;
      }
      break;
  }
}

void Fetch::decide_to_force(Item& item, Instant now) {
  if (mode_ == Mode::refresh) {
    const Entry* const value = item.value.served(call_.settings, now);
    if (value == nullptr || now < value->refresh_at || live_lease(item, now) != nullptr ||
        item.lost_claims >= max_lost_claims) {
      finish(item, Trace::Result::hit);
      return;
    }
  }
  const bool leads = join(item, nullptr, true, now) == Flights::Role::leader;
  item.stage = leads && !item.is_offline() && item.lost_claims < max_lost_claims ? Stage::claiming : Stage::loading;
}

Operation Fetch::claim_for(Item& item, Instant now) {
  const Settings& settings = call_.settings;
  const Slot& slot = item.lease_slot();
  const Entry* const kept = slot.kept(now);
  Entry entry = kept != nullptr ? *kept : Entry();
  if (mode_ == Mode::refresh) {
    entry.refresh_at = after(now, settings.lock_ttl);  // Also the source's rest, should this load fail.
  } else if (mode_ == Mode::fetch && kept != nullptr && kept == usable(item, now) &&
             is_within(settings.race_condition_ttl, entry, now)) {
    entry = extended(entry, settings.race_condition_ttl, now);
  }
  // A takeover keeps the token, so that whichever load ends first publishes. A forced value must be the newest.
  const bool takes_over = (mode_ == Mode::fetch || mode_ == Mode::refresh) && slot.entry && slot.entry->lease;
  const std::uint64_t token = takes_over ? slot.entry->lease->token : call_.engine.scheduler.random();
  entry.lease = new_lease(settings, item.seat.flight->holder, token, now);
  item.claim = repack(call_, entry, now);
  // An old value too near the backend's limit makes way for the lease.
  if (item.claim.bytes.size() > call_.engine.traits.max_value_size)
    item.claim = repack(call_, {.lease = entry.lease}, now);

  Operation put = unless_changed(Operation::Kind::put, slot.read);
  put.value = item.claim.bytes;
  put.ttl = item.claim.ttl;
  put.pinned = true;
  return put;
}

void Fetch::claim(Items items, Instant now) {
  if (items.empty()) return;
  operations_.clear();
  operations_.reserve(items.size());
  for (Item* item : items) operations_.push_back(claim_for(*item, now));
  call_.execute(operations_);

  for (std::size_t i = 0; i < items.size(); ++i) {
    Item& item = *items[i];
    item.leased = operations_[i].status == Status::done;
    if (operations_[i].status == Status::conflict) {
      ++item.lost_claims;
      item.stage = Stage::unread;
    } else if (item.leased || mode_ != Mode::refresh) {
      item.stage = Stage::loading;
    } else {
      finish(item, Trace::Result::hit);
    }
  }
  if (call_.settings.raw && mode_ == Mode::fetch) recheck_raw(now);
}

// A raw key's lease says nothing of its value, which another load may have stored just before the claim.
void Fetch::recheck_raw(Instant now) {
  std::vector<Item*> winners;
  std::vector<Slot*> slots;
  for (Item* item : chosen_) {
    if (!item->leased) continue;
    winners.push_back(item);
    slots.push_back(&item->value);
  }
  look(call_, slots, Reading::direct);
  std::erase_if(winners, [&](Item* item) {
    return item->value.served(call_.settings, now) == nullptr || !serve(*item, Trace::Result::hit, now);
  });
  release(winners);
}

}  // namespace detail

using detail::Fetch;

void CacheStore::fetch_one(std::string_view key, const Options& options, const detail::Load& load) {
  detail::Call call(*engine_, "fetch", {&key, 1}, options);
  if (!fill_in_place(call, load)) Fetch(call, load, Fetch::Mode::fetch).run();
}

std::vector<detail::Repeat> CacheStore::fetch_many(const Keys& keys, const Options& options, const detail::Load& load) {
  const auto views = detail::views_of(keys.view());
  detail::Call call(*engine_, "fetch_multi", views, options);
  Fetch fetch(call, load, Fetch::Mode::fetch);
  fetch.run();
  return std::move(fetch.repeats);
}

bool CacheStore::refresh_one(std::string_view key, const Options& options, const detail::Load& load) {
  detail::Call call(*engine_, "refresh", {&key, 1}, options);
  Fetch fetch(call, load, Fetch::Mode::refresh);
  fetch.run();
  call.note(Outcome(fetch.loaded));
  return fetch.loaded;
}

Outcome CacheStore::write_one_through(std::string_view key, const Options& options, detail::FunctionRef<void()> save,
                                      detail::Encoder encode) {
  detail::Call call(*engine_, "write_through", {&key, 1}, options);
  std::optional<bool> never_read;
  detail::Copies<bool> receiver(&never_read);
  const auto run = [save](detail::Positions, Fill&) { save(); };
  const detail::Load load{receiver, run, encode};
  Fetch fetch(call, load, Fetch::Mode::through);
  fetch.run();
  return call.noted(std::move(fetch.outcome));
}

}  // namespace cachestore
