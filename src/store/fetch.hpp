#pragma once

// The lease protocol, for one key or many. docs/design.md explains it.
//
// A fetch goes in rounds: read, decide, claim, and then either load what it has won or wait for the rest. It never
// waits while it holds a lease, so overlapping batches cannot deadlock.
//
// fetch.cpp decides and claims, waiting.cpp waits, and loading.cpp runs the block and publishes.

#include <cstdint>
#include <exception>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include <cachestore/detail/transfer.hpp>

#include "store/call.hpp"
#include "store/flights.hpp"
#include "store/slot.hpp"
#include "store/tags.hpp"
#include "store/values.hpp"

namespace cachestore::detail {

class Fetch {
 public:
  enum class Mode : std::uint8_t {
    fetch,
    force,    ///< Takes the lease from whoever has it, and never waits.
    refresh,  ///< Loads only a served value that is due, and only if nobody else does.
    through,  ///< As `force`, for a block that saves: the key ends up with the value or with nothing.
  };

  Fetch(Call& call, const Load& load, Mode mode);
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;
  ~Fetch();

  /// Leaves a value at each position, or at the first of those that repeat a key.
  void run();

  std::vector<Repeat> repeats;
  bool loaded = false;
  Outcome outcome;  ///< For `through`.

 private:
  enum class Stage : std::uint8_t {
    unread,
    undecided,
    claiming,
    polling,    ///< Leads this process's wait for another process.
    following,  ///< Waits for a flight in this process.
    loading,
    done,
  };

  /// What an item remembers of the loads that it has waited for.
  struct Patience {
    std::uint64_t awaited_token = 0;
    std::uint64_t watched_holder = 0;
    Deadline watched_until{};  ///< When that holder's lease is over, whatever another host's clock wrote.
    std::uint64_t overdue_holder = 0;
    bool waits_for_others = true;  ///< False once an awaited load has left nothing usable.
    bool follows = true;           ///< False once a load here has had no result that this caller can take.
  };

  struct Item {
    Item(Call& call, std::size_t position) : value(call, position) {}

    Slot& lease_slot() { return beside != nullptr ? *beside : value; }
    [[nodiscard]] bool is_offline() const { return value.is_offline() || (beside != nullptr && beside->is_offline()); }

    Slot value;
    Slot* beside = nullptr;  ///< A raw key's lease.
    Stage stage = Stage::unread;
    std::uint64_t hash = 0;
    std::uint64_t arrival = 0;
    Flights::Seat seat{};
    Patience patience{};
    int lost_claims = 0;
    bool unfit = false;  ///< The value last read is not of the caller's type.
    bool leased = false;
    Packed claim{};  ///< What it wrote to take the lease.
    Encoded result{};
    Packed publication{};
    Status published = Status::failed;
  };

  using Items = std::span<Item* const>;

  // fetch.cpp
  void add_items();
  void set_aside_repeats();
  /// Valid until the next call.
  Items at(Stage stage);
  void read(Items items, Reading reading);
  void look_past_scope();
  void decide(Item& item, Instant now);
  void decide_to_force(Item& item, Instant now);
  bool serve(Item& item, Trace::Result result, Instant now);
  void finish(Item& item, Trace::Result result);
  const Entry* usable(const Item& item, Instant now) const;
  const Lease* live_lease(Item& item, Instant now) const;
  Flights::Role join(Item& item, const Lease* lease, bool alone, Instant now);
  Operation claim_for(Item& item, Instant now);
  void claim(Items items, Instant now);
  void recheck_raw(Instant now);

  // waiting.cpp
  [[nodiscard]] Deadline::duration time_to_wait() const;
  void wait();
  void watch(Item& item, std::uint64_t holder, Millis lease_length);
  void hear_from_flight(Item& item, Instant now, Deadline ticks);
  void take_from_flight(Item& item, const Flight& flight);

  // loading.cpp
  void load(Instant now);
  /// After the block threw. True when every item has an old value to serve instead.
  bool recover(Items items, const std::exception_ptr& error);
  bool fall_back(Item& item, const std::exception_ptr& error);
  void publish(Items items, const Fill& fill, Stamps& stamps);
  void publish_entries(Items items);
  void publish_raw(Items candidates);
  void release(Items items);

  Call& call_;
  const Load& load_;
  Mode mode_;
  Flights& flights_;
  std::pmr::vector<Item> items_;
  std::pmr::vector<Slot> raw_leases_;
  std::pmr::vector<Item*> chosen_;
  std::pmr::vector<Operation> operations_;
  Deadline::duration waited_{};
  std::optional<Deadline> waiting_since_;  ///< Unset until the first wait, and after each load.
  std::optional<Instant> clock_at_last_wait_;
};

}  // namespace cachestore::detail
