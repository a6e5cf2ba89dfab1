#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>
#include <cachestore/detail/function_ref.hpp>

#include "entry/entry.hpp"
#include "layers/residence.hpp"
#include "layers/scopes.hpp"
#include "platform/fork.hpp"
#include "platform/reporter.hpp"
#include "platform/scheduler.hpp"
#include "platform/thread_slot.hpp"
#include "platform/wall_clock.hpp"
#include "store/flights.hpp"
#include "store/settings.hpp"

namespace cachestore::detail {

/// A count that one thread adds to and any reads, so it needs no atomic addition.
class Count {
 public:
  void add(std::uint64_t more = 1) { value_.store(get() + more, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct Tally {
  Count hits, stale_hits, misses, loads;
};

/// What a concrete store gives the policy.
struct Foundation {
  std::shared_ptr<Backend> backend;  ///< Behind its breakers and replay.
  std::shared_ptr<Reporter> reporter;
  Residence residence{};  ///< For a backend that is itself a table.
  Scheduler* scheduler = &Scheduler::system();
};

/// The state that all of a store's calls share.
struct Engine {
  /// Adds the local tier and scopes. Throws `ConfigError` for wrong defaults.
  Engine(Foundation foundation, const ClientConfig& client, const StoreOptions& options);

  Residence residence;
  /// Whether a hit depends on no default and needs no trace, so that it can skip making a `Call`.
  bool hits_are_plain = false;
  WallClock clock;
  Scheduler& scheduler;
  std::shared_ptr<Reporter> reporter;
  std::function<void(const Trace&)> on_operation;
  Options default_options;
  Settings defaults;
  std::string prefix;
  Millis timeout;
  Backend::Traits traits;
  Checksum checksum;
  std::shared_ptr<Scopes> scopes;  ///< Null where reads never leave the process.
  std::shared_ptr<Backend> backend;
  PerProcess<Flights> flights;
  PerThread<Tally> tallies;
  std::atomic<std::uint64_t> swept{0};
};

/// The engine of a store on servers. `make_backend` returns them behind their breakers and replay.
std::unique_ptr<Engine> make_engine(
    const ClientConfig& client, const StoreOptions& options,
    FunctionRef<std::shared_ptr<Backend>(const std::shared_ptr<Reporter>&)> make_backend);

}  // namespace cachestore::detail
