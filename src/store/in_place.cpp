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

/// The right to fill a key. It becomes a lease and a flight only if another call comes for the key.
class Claim final : public Pledge {
 public:
  explicit Claim(const Call& call)
      : Pledge(call.keys[0]),
        call_(call),
        table_(*call.engine.residence.table),
        flights_(call.engine.flights.get()),
        flight_hash_(flights_.hash(key)),
        number_(flights_.load_number(flight_hash_)),
        caller_(call.engine.scheduler.caller()),
        began_(call.engine.clock.about_now()) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { end(); }

  /// False when the key has an entry, or somebody's claim.
  bool stake() { return held_ = table_.pledge(*this); }

  Status publish(const Content& content, Instant expires) {
    // A pledge must not outlast the lease that it stands for.
    if (!call_.engine.clock.is_before(after(began_, call_.settings.lock_ttl + lease_afterlife))) table_.reveal(key);
    Status status = table_.fulfil(*this, content, expires);
    if (status == Status::conflict && !lease_.empty()) {
      status = table_.put(key, content, expires, Condition::ends_with, token_bytes(lease_));
    }
    held_ = status != Status::done && status != Status::conflict;
    return status;
  }

  /// Frees the key unless it was published, and gives the followers what they may take.
  void end(const Payload* result = nullptr, const std::exception_ptr& error = nullptr) {
    if (std::exchange(held_, false)) release();
    if (seat_.leads) flights_.leave(seat_, result, error);
  }

 private:
  void release() try {
    if (!table_.withdraw(*this) && !lease_.empty()) table_.erase(key, Condition::ends_with, lease_bytes(lease_));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the lease runs out by itself.
  }

  Put redeem() override {
    const Settings& settings = call_.settings;
    flights_.list_late({.key = key, .hash = flight_hash_, .version = settings.version, .now = began_}, caller_, number_,
                       settings.lock_ttl, seat_);
    const Lease lease = new_lease(settings, seat_.flight->holder, call_.engine.scheduler.random(), began_);
    Packed packed = repack(call_, {.lease = lease}, began_);
    lease_ = std::move(packed.bytes);
    return {.bytes = lease_, .expires = after(began_, packed.ttl)};
  }

  const Call& call_;
  Table& table_;
  Flights& flights_;
  std::uint64_t flight_hash_;
  std::uint64_t number_;
  const void* caller_;
  Instant began_;
  bool held_ = false;
  // Another thread may set these until the table has let go of the pledge.
  Flights::Seat seat_;
  std::string lease_;
};

template <std::invocable<const Content&, Instant> Put>
Outcome store(Call& call, const Encoded& value, std::optional<Duration> chosen, Put put) {
  if (!value.refusal.empty()) return Outcome::failure(value.refusal);
  const Instant now = call.now();
  const Millis lifetime = draw_lifetime(call, chosen, now);
  if (lifetime <= Millis(0)) return Outcome(false);
  const Entry entry = new_entry(call.settings, value.payload, lifetime, now);
  const std::size_t size = size_of(entry);
  if (std::string refusal = refuse_if_large(call, call.keys[0], entry, size); !refusal.empty()) {
    return Outcome::failure(std::move(refusal));
  }

  const auto write = [&entry](char* to) { serialize(entry, Checksum::skip, to); };
  const Status status = put({.size = size, .write = write}, entry.kept_until());
  if (status == Status::done || status == Status::conflict) return Outcome(status == Status::done);
  constexpr const char* no_room = "the memory store has no room for the entry";
  call.report(Event::Kind::not_stored, call.keys[0], no_room);
  return Outcome::failure(no_room);
}

}  // namespace

bool fill_in_place(Call& call, const Load& load) {
  if (!applies(call) || call.settings.force) return false;
  Claim claim(call);
  if (!claim.stake()) return false;

  call.count(Trace::Result::miss);
  call.engine.tallies.local().loads.add();
  Fill fill;
  try {
    constexpr std::size_t position = 0;
    call.run_block([&] { load.run({&position, 1}, fill); });
  } catch (...) {
    claim.end(nullptr, std::current_exception());
    throw;
  }

  Encoded value;
  value.encode(call, load.encode, 0);
  if (!is_declined(fill, call.settings, value.payload)) {
    store(call, value, fill.lifetime(),
          [&](const Content& content, Instant expires) { return claim.publish(content, expires); });
  }
  claim.end(value.refusal.empty() ? &value.payload : nullptr);
  return true;
}

std::optional<Outcome> write_in_place(Call& call, Encoder encoder) {
  if (!applies(call) || call.settings.unless_exist) return std::nullopt;
  Table& table = *call.engine.residence.table;
  Encoded value;
  value.encode(call, encoder, 0);
  Outcome outcome = store(call, value, std::nullopt, [&](const Content& content, Instant expires) {
    return table.put(call.keys[0], content, expires, Condition::none, {});
  });
  if (!outcome) table.erase(call.keys[0], Condition::none, {});
  return call.noted(std::move(outcome));
}

}  // namespace cachestore::detail
