#pragma once

// Single flight within a process. A flight is one caller's attempt to fill a key; others wait on it rather than on
// the server. The entry's lease stays the authority: a flight only saves round trips, and stands in for the lease
// while the server is away.
//
// Invariants:
// - A flight is listed from `join` or `list_late` until `leave`, and its leader's key and version outlive that.
// - Fields are written by the leader, or by `list_late` for it, before the phase that makes them readable.
// - A caller moves a counter when it arrives, and a load's number is read from that counter before its block begins.
//   So a caller whose `arrival` is lower began before that block did, and may take its result.

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/detail/payload.hpp>

#include "entry/entry.hpp"
#include "platform/fork.hpp"
#include "platform/scheduler.hpp"

namespace cachestore::detail {

class Flight {
 public:
  enum class Phase : std::uint8_t {
    probing,  ///< The leader claims the lease, or polls another process's.
    loading,
    ended,
  };

  [[nodiscard]] Phase phase() const { return static_cast<Phase>(phase_.load()); }

  void await_change(Scheduler& scheduler, Phase seen, Deadline deadline) const {
    scheduler.wait(phase_, static_cast<std::uint32_t>(seen), deadline);
  }

  std::uint64_t holder = 0;

  // From `loading` on. The number stays 0 in a flight that ends without a load.
  std::uint64_t number = 0;
  Instant lease_until{};
  Millis lease_length{};

  // From `ended` on.
  std::exception_ptr error;
  ValueKind result_kind = ValueKind::none;
  std::string result;

 private:
  friend class Flights;

  FutexWord phase_{static_cast<std::uint32_t>(Phase::probing)};
  std::atomic<bool> followed_{false};
  std::string_view key_;
  std::optional<std::string_view> version_;
  std::uint64_t hash_ = 0;
  const void* caller_ = nullptr;
  Flight* next_ = nullptr;
  std::shared_ptr<Flight> self_;  ///< Set while it is listed.
};

class Flights {
 public:
  /// What a caller knows when it asks for its part.
  struct Petition {
    std::string_view key;
    std::uint64_t hash = 0;
    std::optional<std::string_view> version{};
    std::uint64_t arrival = 0;         ///< Taken before the caller's first read.
    std::uint64_t lease_holder = 0;    ///< Of the live lease that the caller read, if any.
    std::uint64_t overdue_holder = 0;  ///< A load that the caller has waited out.
    Instant now{};
    bool offline = false;  ///< The server could not say who loads.
    bool alone = false;    ///< The caller will follow nobody.
  };

  enum class Role : std::uint8_t {
    leader,
    follower,
    nested,  ///< This thread is inside the key's own block.
  };

  /// A caller's place on a flight.
  struct Seat {
    std::shared_ptr<Flight> flight;
    bool leads = false;
  };

  explicit Flights(Scheduler& scheduler) : scheduler_(scheduler), seed_(scheduler.random()) {}

  [[nodiscard]] std::uint64_t hash(std::string_view key) const;
  [[nodiscard]] std::uint64_t arrive(std::uint64_t hash) { return shard_of(hash).arrivals++; }
  /// For a load that begins now.
  [[nodiscard]] std::uint64_t load_number(std::uint64_t hash) { return shard_of(hash).arrivals.load(); }

  /// Seats a caller. One that leads keeps its flight, unless the lease turns out to be held in this process.
  Role join(const Petition& petition, Seat& seat);

  /// Seats the leader of a load that began at `petition.now`, unlisted.
  void list_late(const Petition& petition, const void* caller, std::uint64_t number, Millis lease_length, Seat& seat);

  void begin_load(Flight& flight, Instant now, Millis lease_length);

  /// Vacates a seat. A leader's flight ends, with what its followers may take.
  void leave(Seat& seat, const Payload* result = nullptr, const std::exception_ptr& error = nullptr);

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::atomic<std::uint64_t> arrivals{0};
    std::size_t count = 0;
    std::vector<Flight*> buckets;  ///< Chains with the newest flight first.

    Flight*& bucket_of(std::uint64_t hash) { return buckets[hash & (buckets.size() - 1)]; }
    void add(Flight& flight);
    void remove(const Flight& flight);
  };

  Shard& shard_of(std::uint64_t hash) { return shards_[(hash >> 32) % shards_.size()]; }
  Seat lead(Shard& shard, const Petition& petition, const void* caller);
  void start_loading(Flight& flight, std::uint64_t number, Instant now, Millis lease_length);
  void announce(Flight& flight, Flight::Phase phase);

  std::array<Shard, 32> shards_;
  Scheduler& scheduler_;
  std::uint64_t seed_;
  std::uint64_t generation_ = fork_generation();
};

}  // namespace cachestore::detail
