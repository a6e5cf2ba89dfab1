#include "store/flights.hpp"

#include <xxhash.h>

#include <utility>

namespace cachestore::detail {
namespace {

// Whether to wait on the key's newest flight, when no lease that the caller read points to one.
bool is_worth_following(const Flight& flight, const Flights::Petition& petition) {
  if (flight.phase() == Flight::Phase::probing) return true;
  if (petition.now >= flight.lease_until || flight.holder == petition.overdue_holder) return false;
  // An older load whose lease the caller did not see has been invalidated.
  return flight.number > petition.arrival || petition.offline;
}

}  // namespace

void Flights::Shard::add(Flight& flight) {
  if (count == buckets.size()) {
    const std::vector<Flight*> old =
        std::exchange(buckets, std::vector<Flight*>(std::max<std::size_t>(8, 2 * buckets.size())));
    for (Flight* moved : old) {
      while (moved != nullptr) {
        Flight** tail = &bucket_of(moved->hash_);
        while (*tail != nullptr) tail = &(*tail)->next_;
        *tail = moved;
        moved = std::exchange(moved->next_, nullptr);
      }
    }
  }
  ++count;
  flight.next_ = std::exchange(bucket_of(flight.hash_), &flight);
}

void Flights::Shard::remove(const Flight& flight) {
  Flight** link = &bucket_of(flight.hash_);
  while (*link != &flight) link = &(*link)->next_;
  *link = flight.next_;
  --count;
}

std::uint64_t Flights::hash(std::string_view key) const { return XXH3_64bits_withSeed(key.data(), key.size(), seed_); }

Flights::Role Flights::join(const Petition& petition, Seat& seat) {
  const void* const caller = scheduler_.caller();
  Shard& shard = shard_of(petition.hash);
  std::unique_lock lock(shard.mutex);

  Flight* newest = nullptr;
  Flight* holder = nullptr;
  for (Flight* flight = shard.count == 0 ? nullptr : shard.bucket_of(petition.hash); flight != nullptr;
       flight = flight->next_) {
    if (flight->hash_ != petition.hash || flight->key_ != petition.key || flight == seat.flight.get()) continue;
    if (flight->caller_ == caller) return Role::nested;
    if (flight->version_ != petition.version) continue;
    if (newest == nullptr) newest = flight;
    if (flight->holder == petition.lease_holder) holder = flight;
  }

  Flight* followed = holder;
  if (followed == nullptr && !seat.leads && newest != nullptr && is_worth_following(*newest, petition)) {
    followed = newest;
  }
  if (followed != nullptr && !petition.alone) {
    followed->followed_ = true;
    std::shared_ptr<Flight> flight = followed->self_;
    lock.unlock();
    leave(seat);
    seat.flight = std::move(flight);
    return Role::follower;
  }

  if (!seat.leads) seat = lead(shard, petition, caller);
  return Role::leader;
}

Flights::Seat Flights::lead(Shard& shard, const Petition& petition, const void* caller) {
  auto flight = std::make_shared<Flight>();
  flight->holder = scheduler_.random();
  flight->key_ = petition.key;
  flight->version_ = petition.version;
  flight->hash_ = petition.hash;
  flight->caller_ = caller;
  shard.add(*flight);
  flight->self_ = flight;
  return {std::move(flight), true};
}

void Flights::list_late(const Petition& petition, const void* caller, std::uint64_t number, Millis lease_length,
                        Seat& seat) {
  Shard& shard = shard_of(petition.hash);
  const std::lock_guard lock(shard.mutex);
  seat = lead(shard, petition, caller);
  start_loading(*seat.flight, number, petition.now, lease_length);
}

void Flights::begin_load(Flight& flight, Instant now, Millis lease_length) {
  start_loading(flight, load_number(flight.hash_), now, lease_length);
}

void Flights::start_loading(Flight& flight, std::uint64_t number, Instant now, Millis lease_length) {
  flight.number = number;
  flight.lease_until = after(now, lease_length);
  flight.lease_length = lease_length;
  announce(flight, Flight::Phase::loading);
}

void Flights::leave(Seat& seat, const Payload* result, const std::exception_ptr& error) {
  const auto [flight, leads] = std::exchange(seat, {});
  // In a child that a block forked, the locks may be held by threads that are gone, and so are the followers.
  if (!leads || generation_ != fork_generation()) return;
  {
    Shard& shard = shard_of(flight->hash_);
    const std::lock_guard lock(shard.mutex);
    shard.remove(*flight);
    flight->self_ = nullptr;
  }
  if (!flight->followed_) return;
  flight->error = error;
  try {
    if (result != nullptr) {
      flight->result = result->bytes;
      flight->result_kind = result->kind;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): without a result, the followers read again.
  }
  announce(*flight, Flight::Phase::ended);
}

void Flights::announce(Flight& flight, Flight::Phase phase) {
  flight.phase_ = static_cast<std::uint32_t>(phase);
  if (flight.followed_) scheduler_.wake(flight.phase_);
}

}  // namespace cachestore::detail
