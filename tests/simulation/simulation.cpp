#include "simulation/simulation.hpp"

#include <algorithm>
#include <vector>

#include "simulation/visit.hpp"

namespace cachestore::simulation {
namespace {

using namespace std::chrono_literals;

// About a hundred times what the longest schedules take.
constexpr int max_turns = 200'000;

class Schedule {
 public:
  explicit Schedule(World& world) : world_(world), dice_(world.dice), server_(world) {
    server_.on_change = [this](std::string_view key) {
      for (Process* process : hosts_) process->link().notice(key);
    };
    for (int host = 0; host < world.scenario.stores; ++host) {
      hosts_.push_back(&start_process());
      for (int i = 0; i < world.scenario.callers; ++i) world.simulator.spawn([this, host] { call_on(host); });
      if (world.scenario.faults != 0) world.simulator.spawn([this, host] { replay_on(host); });
    }
  }

  void run() {
    for (int turns = 0; world_.simulator.turn(); ++turns) {
      if (dice_.percent(world_.scenario.ticks)) world_.simulator.advance(Millis(dice_.one_of({1, 1, 2, 5})));
      if (dice_.percent(world_.scenario.havoc)) wreak_havoc();
      if (turns != max_turns) continue;
      world_.surprise = "the calls do not end";
      return;
    }
  }

 private:
  Process& start_process() { return processes_.emplace_back(world_, server_, static_cast<int>(processes_.size())); }

  void call_on(int host) {
    for (int left = world_.scenario.calls; left > 0;) {
      Process& process = *hosts_[host];
      std::optional<LocalCache> scope;
      if (dice_.percent(world_.scenario.scoped)) scope = process.store().with_local_cache();
      const Step opened = scope ? world_.step() : not_yet;
      do {
        Visit(world_, process, opened).make_any_call();
        rest();
      } while (--left > 0 && !process.has_crashed() && dice_.percent(80));
    }
    if (++finished_ == world_.scenario.stores * world_.scenario.callers) audit();
  }

  // A wrong value that stays on the server should not go unseen for want of a later call.
  void audit() {
    for (Process* process : hosts_) process->replay();
    for (Process* process : hosts_) Visit(world_, *process, not_yet).audit();
  }

  void rest() {
    if (dice_.percent(30)) {
      world_.simulator.sleep(Millis(1 + dice_.below(30)));
    } else if (dice_.percent(50)) {
      world_.simulator.pause();
    }
  }

  void replay_on(int host) {
    while (finished_ < world_.scenario.stores * world_.scenario.callers) {
      world_.simulator.sleep(Millis(1 + dice_.below(25)));
      hosts_[host]->replay();
    }
  }

  void wreak_havoc() {
    Process*& process = hosts_[dice_.below(hosts_.size())];
    const int choice = dice_.below(20);
    if (choice < 10 || (choice < 19 && world_.scenario.in_process)) {
      server_.evict_one();
    } else if (choice < 16) {
      process->link().lose_notices();
    } else if (choice < 19) {
      process->crash();
      process = &start_process();
    } else {
      world_.simulator.advance(dice_.one_of<Millis>({40ms, 2min}));
    }
  }

  World& world_;
  Dice& dice_;
  Server server_;
  std::deque<Process> processes_;
  std::vector<Process*> hosts_;  ///< The living ones.
  int finished_ = 0;
};

}  // namespace

std::optional<Violation> Simulation::run(std::uint64_t seed, std::string* story) {
  World world(seed, mutation_, story != nullptr, fibers_);
  Schedule(world).run();
  // A fiber that is stuck in a call cannot be used again.
  if (!std::ranges::all_of(fibers_, &Fiber::is_idle)) fibers_.clear();
  if (story != nullptr) *story = fmt::format("seed {}: {}\n{}", seed, world.scenario.describe(), world.trace);
  if (!world.surprise.empty()) return Violation{Promise::sanity, world.surprise};
  return check(world.scenario, world.history, coverage_);
}

std::string Simulation::story_of(std::uint64_t seed) {
  std::string story;
  const auto violation = run(seed, &story);
  return story + (violation ? violation->account : "every promise was kept") + '\n';
}

}  // namespace cachestore::simulation
