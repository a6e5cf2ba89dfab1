// The default store beside a raw client with a connection for each thread.

#include <fmt/format.h>

#include <thread>

#include "bench/servers/rig.hpp"
#include "support/fault_proxy.hpp"

namespace cachestore::bench {
namespace {

using namespace std::chrono_literals;

/// Runs `body` on threads of its own for as long as it lives.
class Background {
 public:
  Background(unsigned threads, const std::function<std::function<void()>()>& make_body) {
    for (unsigned i = 0; i < threads; ++i) {
      threads_.emplace_back([body = make_body()](const std::stop_token& stop) {
        while (!stop.stop_requested()) body();
      });
    }
  }

 private:
  std::vector<std::jthread> threads_;
};

Contender beside(const Contender& foreground, unsigned threads, const std::function<std::function<void()>()>& make) {
  return {foreground.name, [=](Seconds length) {
            const Background background(threads, make);
            return foreground.run(length);
          }};
}

std::vector<Measurement> compare_hits(Report& report, const std::string& title, const Rig& rig, CacheStore& store,
                                      const Dataset& data, int threads, std::optional<Target> target = {}) {
  const Load load{.threads = threads};
  return report.compare(fmt::format("{}: {}, {} thread{}", rig.name, title, threads, threads == 1 ? "" : "s"),
                        {fetch_hits("cachestore", store, data, load), raw_gets(rig, rig.server->port(), data, load)},
                        target);
}

const Section hits("server-hits", "100-byte fetch hits beside the raw clients", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto store = rig.open();
    const Dataset data(rig, *store, 1000, 100);
    compare_hits(report, "hit", rig, *store, data, 1, at_least(0.95));
    compare_hits(report, "hit", rig, *store, data, 2);
    compare_hits(report, "hit", rig, *store, data, 4);
    const auto sixteen = compare_hits(report, "hit", rig, *store, data, 16, at_least(2));
    report.figure(rig.name + ": CPU a call, 16 threads", sixteen[0].cpu_ns_per_call / sixteen[1].cpu_ns_per_call, "x",
                  at_most(1));
    compare_hits(report, "hit", rig, *store, data, 64, at_least(4));
  });
});

const Section distant("server-distant", "hits behind a proxy that adds 1 ms", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const Dataset data(rig, *rig.open(), 1000, 100);
    test::FaultProxy proxy(rig.server->port());
    test::FaultProxy raw_proxy(rig.server->port());
    proxy.delay(1ms);
    raw_proxy.delay(1ms);
    const auto store = open(rig.server->url_at(proxy.port()));
    for (const int threads : {16, 64}) {
      const Load load{.threads = threads, .latency = true};
      const std::string title = fmt::format("{}: 1 ms away, {} threads", rig.name, threads);
      const auto both = report.compare(
          title, {fetch_hits("cachestore", *store, data, load), raw_gets(rig, raw_proxy.port(), data, load)});
      const Percentiles ours = both[0].latency.value();
      const Percentiles raw = both[1].latency.value();
      report.figure(title + ", median", ours.p50 / raw.p50, "x", at_most(1.2));
      report.figure(title + ", p99", ours.p99 / raw.p99, "x", at_most(2));
    }
    report.figure(rig.name + ": connections made", static_cast<double>(proxy.connections()), "", at_most(8));
  });
});

const Section writes("server-writes", "100-byte writes and misses beside the raw clients", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto store = rig.open();
    const Dataset data(rig, *store, 1000, 100);
    const auto compare = [&](std::string_view title, int threads, auto ours, auto theirs,
                             std::optional<Target> target) {
      const auto our_body = [&](int thread) { return [&, thread](std::size_t call) { ours(thread, call); }; };
      const auto their_body = [&](int thread) {
        return [&, thread, raw = rig.connect(rig.server->port())](std::size_t call) { theirs(*raw, thread, call); };
      };
      report.compare(fmt::format("{}: {}, {} thread{}", rig.name, title, threads, threads == 1 ? "" : "s"),
                     {contender("cachestore", {threads}, our_body), contender(rig.client_name, {threads}, their_body)},
                     target);
    };
    std::atomic<std::size_t> serial{0};
    for (const int threads : {1, 64}) {
      compare(
          "write", threads,
          [&](int thread, std::size_t call) { store->write(data.keys[data.pick(thread, call)], data.value, 1h); },
          [&](RawClient& raw, int thread, std::size_t call) {
            raw.set(data.raw_keys[data.pick(thread, call)], data.value);
          },
          rig.is_redis() && threads == 64 ? std::optional(at_least(2)) : std::nullopt);
      // The raw client gets and then sets, with none of fetch's promises.
      compare(
          "fetch of a new key", threads,
          [&](int, std::size_t) { keep(store->fetch(key("new", ++serial), 1h, [&] { return data.value; })); },
          [&](RawClient& raw, int, std::size_t) {
            const std::string name = key("raw-client", "new", ++serial);
            if (raw.get(name).empty()) raw.set(name, data.value);
          },
          std::nullopt);
    }
  });
});

const Section sizes("server-sizes", "large values, alone and beside small ones", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto store = rig.open();
    const Dataset small(rig, *store, 1000, 100);
    const Dataset medium(rig, *store, 200, 10'000);
    const Dataset large(rig, *store, 20, 500'000);
    for (const int threads : {1, 16}) {
      compare_hits(report, "10 KB hit", rig, *store, medium, threads);
      compare_hits(report, "500 KB hit", rig, *store, large, threads);
    }
    const Load load{.threads = 8, .latency = true};
    const auto our_large = [&]() -> std::function<void()> { return [&] { keep(fetch_hit(*store, large.keys[0])); }; };
    const auto raw_large = [&]() -> std::function<void()> {
      return [&, raw = std::shared_ptr(rig.connect(rig.server->port()))] { keep(raw->get(large.raw_keys[0])); };
    };
    report.compare(rig.name + ": 8 threads of small hits beside one of 500 KB",
                   {beside(fetch_hits("cachestore", *store, small, load), 1, our_large),
                    beside(raw_gets(rig, rig.server->port(), small, load), 1, raw_large)});
  });
});

const Section busy("server-busy", "hits while the application keeps every core busy", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto store = rig.open();
    const Dataset data(rig, *store, 1000, 100);
    const auto compute = []() -> std::function<void()> { return [] { keep(noise(1000)); }; };
    const unsigned cores = std::thread::hardware_concurrency();
    for (const int threads : {4, 16, 64}) {
      const Load load{.threads = threads, .latency = true};
      report.compare(fmt::format("{}: busy cores, {} threads", rig.name, threads),
                     {beside(fetch_hits("cachestore", *store, data, load), cores, compute),
                      beside(raw_gets(rig, rig.server->port(), data, load), cores, compute)});
    }
  });
});

}  // namespace
}  // namespace cachestore::bench
