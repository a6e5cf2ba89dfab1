// The local tier, and how soon one process's work reaches another.

#include <fmt/format.h>

#include <ctime>
#include <thread>

#include "bench/servers/rig.hpp"
#include "support/fault_proxy.hpp"

namespace cachestore::bench {
namespace {

using namespace std::chrono_literals;
using Monotonic = std::chrono::steady_clock;  // The same in every process of a host.

std::int64_t ticks_now() { return Monotonic::now().time_since_epoch().count(); }

float microseconds_since(std::int64_t ticks) {
  return std::chrono::duration<float, std::micro>(Monotonic::duration(ticks_now() - ticks)).count();
}

Seconds cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

const Section local_hits("local-hits", "local-tier hits beside the raw client and the memory store",
                         [](Report& report) {
                           on_each_server([&](Rig& rig) {
                             const auto store = rig.open("?local=64MB");
                             const Dataset data(rig, *store, 1000, 100);
                             MemoryStore memory;
                             for (const std::string& name : data.keys) memory.write(name, data.value, 1h);
                             const Contender local = fetch_hits("local tier", *store, data, {});
                             local.run(200ms);
                             report.compare(rig.name + ": local hit, beside the raw client",
                                            {local, raw_gets(rig, rig.server->port(), data, {})},
                                            rig.is_redis() ? std::optional(at_least(300)) : std::nullopt);
                             report.compare(rig.name + ": local hit, beside memory://",
                                            {local, fetch_hits("memory store", memory, data, {})}, at_least(0.8));

                             const Seconds before = cpu_time();
                             std::this_thread::sleep_for(2 * report.settings().seconds);
                             report.figure(rig.name + ": CPU of an idle store",
                                           100 * (cpu_time() - before) / (2 * report.settings().seconds),
                                           "% of a core");
                           });
                         });

const Section notices("local-notices", "how soon another process's write reaches a local tier", [](Report& report) {
  const Rig rig = redis_rig();
  const test::Process writer([&] {
    const auto store = rig.open();
    while (store->write("time", ticks_now())) std::this_thread::sleep_for(3ms);
    return 1;
  });
  const auto store = rig.open("?local=64MB");
  std::vector<float> delays;
  std::optional<std::int64_t> seen;
  const auto end = Monotonic::now() + 3 * report.settings().seconds;
  while (Monotonic::now() < end || delays.empty()) {
    const auto written = store->read<std::int64_t>("time");
    if (seen && written && written != seen) delays.push_back(microseconds_since(*written));
    seen = written;
    std::this_thread::sleep_for(20us);
  }
  report.figure("Redis: a write is seen, median", percentiles(delays).p50 / 1000, "ms");
  report.figure("Redis: a write is seen, p99", percentiles(delays).p99 / 1000, "ms", at_most(2));
});

const Section waiters("server-waiters", "how soon a waiter gets another process's 100 ms load", [](Report& report) {
  on_each_server([&](Rig& rig) {
    constexpr int threads = 20;
    constexpr int loads_each = 10;
    const auto on_each_load = [](const std::function<void(int thread, const std::string& key)>& visit) {
      std::vector<std::jthread> running;
      running.reserve(threads);
      for (int thread = 0; thread < threads; ++thread) {
        running.emplace_back([&, thread] {
          for (int load = 0; load < loads_each; ++load) visit(thread, key("slow", thread, load));
        });
      }
    };
    // The value is the time at which its block ended.
    const test::Process loader([&] {
      const auto store = rig.open();
      on_each_load([&](int thread, const std::string& name) {
        std::this_thread::sleep_for(20ms + thread * 700us);
        store->fetch(name, [] { return std::this_thread::sleep_for(100ms), ticks_now(); });
      });
      return 0;
    });
    const auto store = rig.open();
    std::vector<float> delays(std::size_t{threads} * loads_each);
    std::atomic<std::size_t> next{0};
    on_each_load([&](int, const std::string& name) {
      test::eventually([&] { return store->inspect(name).has_value(); });
      delays[next++] = microseconds_since(store->fetch(name, [] { return std::int64_t{0}; }));
    });
    report.figure(rig.name + ": a waiter's delay, median", percentiles(delays).p50 / 1000, "ms");
    report.figure(rig.name + ": a waiter's delay, p99", percentiles(delays).p99 / 1000, "ms", at_most(10));
  });
});

const Section outage("server-outage", "fetch while the breaker is open, and the return of the server",
                     [](Report& report) {
                       on_each_server([&](Rig& rig) {
                         test::FaultProxy proxy(rig.server->port());
                         const auto store = open(rig.server->url_at(proxy.port()), {.on_event = [](const Event&) {}});
                         store->write("k", 1);
                         const auto fetch = [&] { return store->fetch("k", [] { return 0; }); };
                         for (const bool hangs : {false, true}) {
                           hangs ? proxy.hang() : proxy.refuse();
                           for (int call = 0; call < 3; ++call) fetch();
                           const Measurement open_breaker = measure({}, report.settings().seconds / 2, [&](int) {
                             return [&](std::size_t) { keep(fetch()); };
                           });
                           const std::string title = fmt::format("{} {}", rig.name, hangs ? "hangs" : "refuses");
                           report.figure(title + ": fetch adds", 1e6 / open_breaker.calls_per_second, "us", at_most(5));

                           proxy.restore();
                           const std::int64_t restored = ticks_now();
                           test::eventually([&] { return fetch() == 1; });
                           report.figure(title + ": in use again after", microseconds_since(restored) / 1e6, "s",
                                         at_most(2));
                         }
                       });
                     });

}  // namespace
}  // namespace cachestore::bench
