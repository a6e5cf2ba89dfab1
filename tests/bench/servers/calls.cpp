// Every call, and batches of every size, from one thread.

#include <fmt/format.h>

#include "bench/servers/rig.hpp"
#include "support/fault_proxy.hpp"
#include "support/redis_topologies.hpp"

namespace cachestore::bench {
namespace {

using namespace std::chrono_literals;
using Keys = std::vector<std::string>;

template <std::invocable Body>
Contender alone(std::string name, Body body) {
  return contender(std::move(name), {}, [body](int) { return [body](std::size_t) { body(); }; });
}

template <std::invocable Body>
double microseconds_of(const Report& report, Body body) {
  return 1e6 / alone("", body).run(report.settings().seconds / 5).calls_per_second;
}

void write_all(CacheStore& store, const Keys& keys, const Options& options = {}) {
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  pairs.reserve(keys.size());
  const std::string value = noise(100);
  for (const std::string& name : keys) pairs.emplace_back(name, value);
  for (const Outcome& outcome : store.write_multi(pairs, options)) {
    if (!outcome) throw std::runtime_error("a write failed: " + outcome.error());
  }
}

const Section calls("server-calls", "microseconds for each call", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto owner = rig.open();
    CacheStore& store = *owner;
    const std::string value = noise(100);
    const auto load = [&] { return std::string(value); };
    const auto time = [&](std::string_view name, auto body) {
      report.figure(fmt::format("{}: {}", rig.name, name), microseconds_of(report, body), "us");
    };
    const Options tagged{.tags = {"a", "b"}};
    const Options raw{.raw = true};
    time("ping", [&] { store.ping(); });
    time("write", [&] { store.write("k", value); });
    time("read", [&] { keep(store.read("k")); });
    time("read, absent", [&] { keep(store.read("absent")); });
    time("exists", [&] { keep(store.exists("k")); });
    time("inspect", [&] { keep(store.inspect("k")); });
    time("fetch", [&] { keep(store.fetch("k", load)); });
    time("fetch_shared", [&] { keep(store.fetch_shared("k", load)); });
    time("fetch, forced", [&] { keep(store.fetch("k", {.force = true}, load)); });
    time("fetch, tags named", [&] { keep(store.fetch("tagged", tagged, load)); });
    time("read, tags not named", [&] { keep(store.read("tagged")); });
    time("write, tagged", [&] { store.write("tagged", value, tagged); });
    time("fetch, raw", [&] { keep(store.fetch("raw", raw, load)); });
    time("write, raw", [&] { store.write("raw", value, raw); });
    time("write, unless_exist", [&] { store.write("k", value, {.unless_exist = true}); });
    time("write_through", [&] { store.write_through("k", value, {}, [] {}); });
    time("update", [&] { store.update<std::string>("k", [](std::string old) { return old; }); });
    time("touch", [&] { store.touch("k", 1h); });
    time("write and expire", [&] { store.write("k", value), store.expire("k"); });
    time("erase", [&] { store.erase("k"); });
    time("increment", [&] { keep(store.increment("n")); });
    time("read_counter", [&] { keep(store.read_counter("n")); });
    time("write_counter", [&] { store.write_counter("n", 0); });
    time("invalidate_tag", [&] { store.invalidate_tag("a"); });
    const Measurement scoped = measure({}, report.settings().seconds / 5, [&](int) {
      return [&, scope = store.with_local_cache()](std::size_t) { keep(store.fetch("k", load)); };
    });
    report.figure(rig.name + ": fetch in a local cache", 1e6 / scoped.calls_per_second, "us");
    if (rig.is_redis()) time("erase_matched, a few keys", [&] { store.erase_matched("user:*"); });
    time("clear, a few keys", [&] { store.clear(); });
  });
});

const Section batches("server-batches", "batches beside MGET and mget, and their cost for each key",
                      [](Report& report) {
                        on_each_server([&](Rig& rig) {
                          const auto store = rig.open();
                          const Dataset data(rig, *store, 100, 100);
                          const auto raw = rig.connect(rig.server->port());
                          report.compare(rig.name + ": read_multi of 100",
                                         {alone("cachestore", [&] { keep(store->read_multi(data.keys)); }),
                                          alone(rig.client_name, [&] { keep(raw->get_many(data.raw_keys)); })},
                                         at_least(0.8));

                          for (const std::size_t size : {10UL, 1000UL, 100'000UL}) {
                            const Keys keys = numbered_keys("batch", size);
                            const auto load = [&](const Keys& missing) { return Keys(missing.size(), data.value); };
                            const auto time = [&](std::string_view name, auto body) {
                              report.figure(fmt::format("{}: {}, {} keys", rig.name, name, size),
                                            microseconds_of(report, body) / static_cast<double>(size), "us a key");
                            };
                            time("write_multi", [&] { write_all(*store, keys); });
                            time("read_multi", [&] { keep(store->read_multi(keys)); });
                            time("fetch_multi", [&] { keep(store->fetch_multi(keys, load)); });
                            time("erase and fetch_multi",
                                 [&] { store->erase_multi(keys), keep(store->fetch_multi(keys, load)); });
                          }
                        });
                      });

const Section tags("server-tags", "invalidate_tag over few and many entries", [](Report& report) {
  on_each_server([&](Rig& rig) {
    const auto store = rig.open();
    for (const std::size_t count : {10UL, 1'000'000UL}) {
      // Each timing needs a live tag, and every entry carries them all.
      const Keys names{"a", "b", "c", "d", "e", "f", "g"};
      write_all(*store, numbered_keys("tagged", count), {.tags = names});
      microseconds_of(report, [&] { store->ping(); });
      std::vector<float> taken;
      for (const std::string& tag : names) {
        const auto start = std::chrono::steady_clock::now();
        store->invalidate_tag(tag);
        taken.push_back(std::chrono::duration<float, std::micro>(std::chrono::steady_clock::now() - start).count());
      }
      report.figure(fmt::format("{}: a tag on {} entries", rig.name, count), percentiles(taken).p50, "us");
    }
  });
});

const Section cluster("server-cluster", "Redis Cluster beside a single Redis", [](Report& report) {
  Rig single = redis_rig();
  test::RedisCluster nodes;
  const auto plain = single.open();
  const auto clustered = open(nodes.url());
  const Dataset data(single, *plain, 100, 100);
  write_all(*clustered, data.keys);
  report.compare("Cluster: hit, 1 thread",
                 {fetch_hits("three nodes", *clustered, data, {}), fetch_hits("one server", *plain, data, {})},
                 at_least(0.9));

  // A node that announces its proxy's port sends clients there.
  std::deque<test::FaultProxy> proxies;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    proxies.emplace_back(nodes.node(i).port()).delay(1ms);
    nodes.node(i).must({"CONFIG", "SET", "cluster-announce-port", std::to_string(proxies.back().port())});
  }
  const bool announced = test::eventually([&] {
    const std::string known = nodes.node(0).must({"CLUSTER", "NODES"}).text;
    return std::ranges::all_of(proxies,
                               [&](auto& proxy) { return known.find(proxy.address() + '@') != std::string::npos; });
  });
  if (!announced) throw std::runtime_error("the nodes did not announce their proxies");
  const auto far_cluster = open("redis+cluster://" + proxies.front().address());
  proxies.emplace_back(single.server->port()).delay(1ms);
  const auto far_plain = open(single.server->url_at(proxies.back().port()));
  const auto both =
      report.compare("Cluster: read_multi of 100, 1 ms away",
                     {alone("three nodes", [&] { keep(far_cluster->read_multi(data.keys).back().value()); }),
                      alone("one server", [&] { keep(far_plain->read_multi(data.keys).back().value()); })});
  report.figure("Cluster: time of that batch", both[1].calls_per_second / both[0].calls_per_second, "x", at_most(1.5));
});

}  // namespace
}  // namespace cachestore::bench
