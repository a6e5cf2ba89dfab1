#include "store/in_place.hpp"

#include "entry/names.hpp"
#include "store/values.hpp"
#include "table/table.hpp"

namespace cachestore::detail {
namespace {

bool applies(const Call& call) {
  const Residence& residence = call.engine.residence;
  const Settings& settings = call.settings;
  return residence.is_complete() && residence.is_open() && !settings.raw && !settings.has_tags() &&
         !settings.expires_at && settings.expires_in > Millis(0) && key_suffix(call.keys[0]).empty() &&
         fault_in_key(call.keys[0]) == nullptr;
}

/// Nothing when the condition did not hold.
std::optional<Outcome> store(Call& call, const Encoded& value, std::optional<Duration> chosen, Condition condition,
                             std::string_view expected) {
  if (!value.refusal.empty()) return Outcome::failure(value.refusal);
  const Instant now = call.now();
  const Millis lifetime = draw_lifetime(call, chosen, now);
  if (lifetime <= Millis(0)) return Outcome(false);
  const Packed packed = pack(call, call.keys[0], new_entry(call.settings, value.payload, lifetime, now), now);
  if (packed.refused()) return Outcome::failure(packed.refusal);

  const Status status =
      call.engine.residence.table->put(call.keys[0], packed.bytes, after(now, packed.ttl), false, condition, expected);
  if (status == Status::conflict) return std::nullopt;
  if (status == Status::done) return Outcome(true);
  constexpr const char* no_room = "the memory store has no room for the entry";
  call.report(Event::Kind::not_stored, call.keys[0], no_room);
  return Outcome::failure(no_room);
}

}  // namespace

bool fill_in_place(Call& call, const Load& load) {
  if (!applies(call) || call.settings.force) return false;
  const std::string_view key = call.keys[0];
  Table& table = *call.engine.residence.table;
  if (const ReadGuard guard; table.find(key) != nullptr) return false;

  struct Place {
    Flights& flights;
    Flights::Seat seat{};
    ~Place() { flights.leave(seat); }
  } place{call.engine.flights.get()};
  Flights& flights = place.flights;
  Flights::Seat& seat = place.seat;
  const Instant now = call.now();
  const Flights::Petition petition{
      .key = key, .hash = flights.hash(key), .version = call.settings.version, .now = now, .alone = true};
  if (flights.join(petition, seat) != Flights::Role::leader) return false;

  const Lease lease = new_lease(call.settings, seat.flight->holder, call.engine.scheduler.random(), now);
  const Packed claim = repack(call, {.lease = lease}, now);
  if (table.put(key, claim.bytes, after(now, claim.ttl), true, Condition::absent, {}) != Status::done) return false;
  const auto release = [&] { table.erase(key, Condition::ends_with, lease_bytes(claim.bytes)); };

  flights.begin_load(*seat.flight, now, lease.length);
  call.count(Trace::Result::miss);
  call.engine.tallies.local().loads.add();
  Fill fill;
  try {
    constexpr std::size_t position = 0;
    call.run_block([&] { load.run({&position, 1}, fill); });
  } catch (...) {
    release();
    flights.leave(seat, nullptr, std::current_exception());
    throw;
  }

  Encoded value;
  value.encode(call, load.encode, 0);
  const auto stored = is_declined(fill, call.settings, value.payload)
                          ? Outcome(false)
                          : store(call, value, fill.lifetime(), Condition::ends_with, token_bytes(claim.bytes));
  if (stored && !*stored) release();
  flights.leave(seat, value.refusal.empty() ? &value.payload : nullptr);
  return true;
}

std::optional<Outcome> write_in_place(Call& call, Encoder encoder) {
  if (!applies(call) || call.settings.unless_exist) return std::nullopt;
  Encoded value;
  value.encode(call, encoder, 0);
  Outcome outcome = store(call, value, std::nullopt, Condition::none, {}).value_or(Outcome());
  if (!outcome) call.engine.residence.table->erase(call.keys[0], Condition::none, {});
  return call.noted(std::move(outcome));
}

}  // namespace cachestore::detail
