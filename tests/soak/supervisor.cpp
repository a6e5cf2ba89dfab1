#include "soak/supervisor.hpp"

#include <fmt/format.h>

#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "soak/usage.hpp"
#include "soak/workload.hpp"
#include "support/fault_proxy.hpp"
#include "support/servers.hpp"

namespace cachestore::soak {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Longer than `local_ttl`, and than it takes to notice a silent link.
constexpr auto local_tier_lag = 6s;
constexpr std::size_t pool_size = 8;

std::unique_ptr<test::Server> start_server(const std::string& name) {
  if (name == "redis") return std::make_unique<test::RedisServer>();
  return std::make_unique<test::MemcachedServer>();
}

class Supervisor {
 public:
  explicit Supervisor(const Plan& plan) : plan_(plan), workers_(plan.processes), usage_(plan.processes) {
    for (auto& worker : workers_) start(worker);
  }

  bool run() {
    const auto end = steady_clock::now() + 1s * plan_.seconds;
    auto next_report = steady_clock::now() + 1min;
    std::vector<Fault> deck;
    while (steady_clock::now() < end) {
      watch_for(std::min<steady_clock::duration>(2s + 1ms * (random_() % 1500), end - steady_clock::now()));
      if (deck.empty()) std::ranges::shuffle(deck = faults(), random_);
      inject(deck.back());
      deck.pop_back();
      if (steady_clock::now() < next_report) continue;
      next_report += 1min;
      print_totals();
    }
    check_usage();
    stop_workers();
    print_totals();
    const bool was_mostly_up = ledger_.invalidations > ledger_.unconfirmed;
    if (!was_mostly_up)
      fmt::print("{}: most changes failed, so this proves little; is the machine busy?\n", plan_.server);
    return ledger_.violations == 0 && was_mostly_up;
  }

 private:
  struct Fault {
    std::function<void()> begin;
    std::function<void()> end = [] {};
  };
  struct Snapshot {
    steady_clock::time_point taken;
    std::vector<Time> floors;
  };

  std::vector<Fault> faults() {
    std::vector<Fault> all{
        {[this] { proxy_.refuse(); }},
        {[this] { proxy_.hang(); }},
        {[this] { proxy_.cut(); }},
        {[this] { proxy_.delay(1ms * (20 + random_() % 400)); }},
        {[this] { proxy_.trickle(5ms); }},
        {[this] { proxy_.cut_requests(random_() % 2000); }},
        {[this] { proxy_.cut_replies(random_() % 2000); }},
        {[this] { proxy_.hold_requests({.only_open_now = true}, random_() % 500); }},
        {[this] { proxy_.hold_replies({.only_open_now = true}, random_() % 500); }},
        {[this] { server_->flush(); }},
        {[this] { server_->kill(); }, [this] { server_->restart(); }},
        {[this] { server_->pause(); }, [this] { server_->resume(); }},
        {[this] { workers_.front()->pause(); }, [this] { workers_.front()->resume(); }},
        // Always the last, so that the others live long enough to show a leak.
        {[this] { retire(workers_.back(), workers_.back()->running()); }, [this] { start(workers_.back()); }},
    };
    if (auto* const redis = dynamic_cast<test::RedisServer*>(server_.get())) {
      const auto limit_memory = [redis](const char* bytes) { redis->command({"CONFIG", "SET", "maxmemory", bytes}); };
      all.push_back({[redis] { redis->command({"SCRIPT", "FLUSH"}); }});
      all.push_back({[=] { limit_memory("1"); }, [=] { limit_memory("0"); }});
      all.push_back({[this] { proxy_.hang({.that_sent = "SUBSCRIBE"}); }});
    }
    return all;
  }

  void inject(const Fault& fault) {
    const auto length = 1ms * (100 + random_() % 1200);
    ledger_.troubled_until.raise(now() + length + 500ms);
    fault.begin();
    watch_for(length);
    fault.end();
    proxy_.restore();
    ledger_.troubled_until.raise(now());
    ++faults_;
  }

  void start(std::optional<test::Process>& worker) {
    const Workload workload{.url = fmt::format("{}?timeout=500ms&pool={}{}", server_->url_at(proxy_.port()), pool_size,
                                               plan_.local_tier ? "&local=2MB" : ""),
                            .local_tier = plan_.local_tier,
                            .threads = plan_.threads,
                            .seed = static_cast<std::uint32_t>(random_())};
    worker.emplace([&] {
      work(workload, ledger_);
      return 0;
    });
  }

  void retire(std::optional<test::Process>& worker, bool in_order) {
    if (!in_order) ledger_.report_violation("a worker crashed or hung");
    fmt::print(stderr, "{}", worker->err());
    worker.reset();
  }

  void stop_workers() {
    ledger_.stopping = true;
    for (auto& worker : workers_) retire(worker, worker->wait(test::patience).exit_code == 0);
  }

  void watch_for(steady_clock::duration length) {
    std::this_thread::sleep_for(length);
    for (std::size_t i = 0; i + 1 < workers_.size(); ++i) usage_[i].push_back(Usage::of(workers_[i]->pid()));

    Snapshot& latest = snapshots_.emplace_back();
    for (const Mark& floor : ledger_.confirmed) latest.floors.push_back(floor.get());
    latest.taken = steady_clock::now();
    for (; snapshots_.front().taken + local_tier_lag < latest.taken; snapshots_.pop_front()) {
      for (std::size_t i = 0; i < ledger_.aged.size(); ++i) ledger_.aged.at(i).raise(snapshots_.front().floors[i]);
    }
  }

  // The first half warms the process up; the second must stay near its peak.
  void check_usage() {
    for (const std::span<const Usage> samples : std::span(usage_).first(usage_.size() - 1)) {
      const Usage early = Usage::peak(samples.first((samples.size() + 1) / 2));
      const Usage late = Usage::peak(samples.last((samples.size() + 1) / 2));
      fmt::print("{}: a worker's peaks, first and second half: {} and {} KB, {} and {} descriptors\n", plan_.server,
                 early.resident_kb, late.resident_kb, early.descriptors, late.descriptors);
      if (late.resident_kb > early.resident_kb * 5 / 4 + 2048) ledger_.report_violation("memory keeps growing");
      if (late.descriptors > early.descriptors + pool_size) ledger_.report_violation("descriptors keep growing");
    }
  }

  void print_totals() const {
    fmt::print(
        "{}: {} faults, {} calls, {} values checked, {} loads ({} checked for being the only one), "
        "{} invalidations confirmed and {} not, {} violations\n",
        plan_.server, faults_, ledger_.calls.load(), ledger_.values_checked.load(), ledger_.loads.load(),
        ledger_.loads_checked.load(), ledger_.invalidations.load(), ledger_.unconfirmed.load(),
        ledger_.violations.load());
    std::fflush(stdout);
  }

  const Plan& plan_;
  Ledger& ledger_ = Ledger::make_shared();
  std::mt19937 random_{plan_.seed};
  std::unique_ptr<test::Server> server_ = start_server(plan_.server);
  test::FaultProxy proxy_{server_->port()};
  std::vector<std::optional<test::Process>> workers_;
  std::vector<std::vector<Usage>> usage_;
  std::deque<Snapshot> snapshots_;
  std::size_t faults_ = 0;
};

}  // namespace

bool supervise(const Plan& plan) { return Supervisor(plan).run(); }

}  // namespace cachestore::soak
