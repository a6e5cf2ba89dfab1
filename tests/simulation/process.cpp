#include "simulation/process.hpp"

#include <algorithm>

#include "config/client.hpp"
#include "store/engine.hpp"

namespace cachestore::simulation {
namespace {

class SimulatedStore final : public CacheStore {
 public:
  explicit SimulatedStore(std::unique_ptr<detail::Engine> engine) : CacheStore(std::move(engine)) {}
  [[nodiscard]] std::string_view backend_name() const override { return "simulation"; }
};

}  // namespace

Process::Process(World& world, Server& server, int number)
    : world_(world), number_(number), link_(std::make_shared<Link>(world, server, number)) {
  const Scenario& scenario = world.scenario;
  ClientConfig client{.name_space = std::string(scenario.in_process ? "" : name_space), .timeout = Scenario::timeout};
  if (scenario.tier != Tier::off) client.local = std::size_t{1} << 20;
  if (scenario.tier == Tier::local_ttl) client.local_ttl = Scenario::local_ttl;

  const auto reporter = std::make_shared<detail::Reporter>(nullptr);
  replay_ =
      std::make_shared<detail::Replay>(link_,
                                       detail::Replay::Settings{.prefix = detail::key_prefix(client),
                                                                .timeout = Scenario::timeout,
                                                                .max_bytes = scenario.small_backlog ? 150U : 9999U,
                                                                .in_background = false},
                                       reporter);
  const Millis lag(world.mutation == Mutation::slow_clock && number == 0 ? 1 : 0);
  const StoreOptions options{.defaults = {.jitter = scenario.jitter,
                                          .lock_ttl = Scenario::lock_ttl,
                                          .wait_timeout = scenario.wait_timeout,
                                          .refresh_after = Millis(4)},
                             .clock = std::make_shared<SimulatedClock>(world.simulator, lag)};
  detail::Foundation foundation{.backend = replay_, .reporter = reporter, .scheduler = &world.simulator};
  gate_.open();
  if (scenario.in_process) foundation.residence = {&server.table(), &gate_, &replay_->backlog()};
  store_ = std::make_unique<SimulatedStore>(std::make_unique<detail::Engine>(foundation, client, options));
}

Step Process::horizon() const {
  if (world_.scenario.tier != Tier::local_ttl) return link_->heard_until();
  const std::vector<Millis>& times = world_.history.times;
  return std::ranges::upper_bound(times, world_.simulator.time() - Scenario::local_ttl) - times.begin();
}

void Process::replay() {
  if (has_crashed() || !has_backlog() || !replay_->drain()) return;
  world_.say("store {} has replayed its backlog", number_);
  const Step now = world_.step();
  for (Call& call : world_.history.calls) {
    if (call.process == number_ && call.end < now && !call.crashed) call.replayed = std::min(call.replayed, now);
  }
}

void Process::crash() {
  world_.say("store {} crashes", number_);
  link_->sever();
  for (Call& call : world_.history.calls) {
    if (call.process != number_ || call.end != not_yet) continue;
    call.end = world_.step();
    call.crashed = call.troubled = true;
    call.failed = everything;
  }
}

}  // namespace cachestore::simulation
