#include <cstdint>
#include <string>
#include <vector>

#include <cachestore/json.hpp>
#include <cachestore/memoize.hpp>
#include <cachestore/read_through.hpp>

#include "bench/harness.hpp"
#include "bench/memory/caches.hpp"
#include "bench/memory/workload.hpp"

namespace cachestore::bench {
namespace {

struct User {
  std::int64_t id = 42;
  std::string name = "A name too long to be held inline";
  std::string email = "someone@example.com";
  double score = 0.5;
  bool active = true;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, id, name, email, score, active)

constexpr std::size_t entries = 1000;

/// Calls `call(key)` with the workload's keys, once each to fill the store and then against the clock.
template <std::invocable<std::string_view> Call>
Contender on_keys(std::string name, const Workload& work, int threads, Call call) {
  work.for_each_key([&](const std::string& key) { call(key); });
  return limit(contender(std::move(name), {.threads = threads}, [&work, call](int thread) {
    return [&call, key_of = work.keys_of(thread)](std::size_t number) { keep(call(key_of(number))); };
  }));
}

const Section objects("memory-objects", "hits on a JSON struct, and fetch_shared", [](Report& report) {
  const Workload work({.keys = entries});
  const User user;
  Ours users(entries);
  Ours small(entries);
  Ours large(entries);
  const auto fetch_user = [&](std::string_view key) { return users.store().fetch(key, [&] { return User(user); }); };
  const auto share = [](Ours& cache, std::size_t size) {
    return [&cache, size](std::string_view key) {
      return cache.store().fetch_shared(key, [size] { return std::string(size, 'v'); });
    };
  };
  for (const int threads : thread_counts) {
    const auto copies =
        report.compare(with_threads("Five-field JSON struct", threads),
                       {on_keys("fetch", work, threads, fetch_user),
                        on_keys("copying it", work, threads, [&](std::string_view) { return User(user); })});
    report.figure(with_threads("Struct hit beyond its copy", threads),
                  copies[0].cpu_ns_per_call - copies[1].cpu_ns_per_call, "ns", at_most(50));
    const auto shares =
        report.compare(with_threads("fetch_shared", threads), {on_keys("100 KB", work, threads, share(large, 100'000)),
                                                               on_keys("100 bytes", work, threads, share(small, 100))});
    // The same cost, within the noise of two measurements.
    report.figure(with_threads("Sharing 100 KB over 100 B", threads),
                  shares[0].cpu_ns_per_call / shares[1].cpu_ns_per_call, "x", at_most(1.15));
  }
});

const Section patterns("memory-patterns", "the other calls, beside a plain hit", [](Report& report) {
  const Workload work({.keys = entries});
  const auto load = [&] { return work.value(); };
  const auto load_number = [&](int) { return work.value(); };
  Ours plain(4 * entries);
  Ours tagged(4 * entries);
  Ours counters(entries);
  const Options tags{.tags = {"users"}};
  auto memoized = memoize(plain.store(), "memoized", {}, load_number);
  ReadThrough<int, std::string> through(plain.store(), {.name = "through", .load = load_number});
  const auto number_in = [](std::string_view key) { return (key.back() * 10) + key[key.size() - 2]; };
  std::vector<std::string> batch;
  work.for_each_key([&](const std::string& key) {
    if (batch.size() < 100) batch.push_back(key);
  });
  const auto load_batch = [&](const auto& keys) { return std::vector<std::string>(keys.size(), work.value()); };

  const auto row = [&](std::string name, auto call) { return on_keys(std::move(name), work, 1, call); };
  using Text = std::string_view;
  report.compare("Calls on 1,000 entries, 1 thread",
                 {
                     row("fetch", [&](Text key) { return plain.store().fetch(key, load); }),
                     row("read", [&](Text key) { return plain.store().read(key); }),
                     row("write", [&](Text key) { return plain.store().write(key, work.value()); }),
                     row("memoize", [&](Text key) { return memoized(number_in(key)); }),
                     row("ReadThrough::get", [&](Text key) { return through.get(number_in(key)); }),
                     row("fetch with a tag", [&](Text key) { return tagged.store().fetch(key, tags, load); }),
                     row("increment", [&](Text key) { return counters.store().increment(key); }),
                     row("read_multi of 100", [&](Text) { return plain.store().read_multi(batch); }),
                     row("fetch_multi of 100", [&](Text) { return plain.store().fetch_multi(batch, load_batch); }),
                 });
});

}  // namespace
}  // namespace cachestore::bench
