#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bench/harness.hpp"
#include "bench/memory/caches.hpp"
#include "bench/memory/workload.hpp"

namespace cachestore::bench {
namespace {

enum class Mix : std::uint8_t { hits, misses, writes };

/// Makes contenders for any number of threads, which share one filled cache.
using Entrant = std::function<Contender(int threads)>;

template <class Cache>
Entrant enter(const Workload& work, std::size_t capacity, Mix mix) {
  auto cache = std::make_shared<Cache>(capacity);
  work.for_each_key([&](const std::string& key) { cache->write(key, work.value()); });
  return [cache, &work, mix](int threads) {
    const std::size_t write_every = mix == Mix::writes ? 10 : 0;
    return contender(Cache::name, {.threads = threads}, [cache, &work, write_every](int thread) {
      return [&shared = *cache, &value = work.value(), key_of = work.keys_of(thread), write_every,
              reads = std::size_t{0}](std::size_t call) mutable {
        if (++reads == write_every) {
          reads = 0;
          shared.write(key_of(call), value);
        } else {
          keep(shared.fetch(key_of(call), value));
        }
      };
    });
  };
}

void compare(Report& report, std::string_view title, const Shape& shape, Mix mix, std::span<const int> threads,
             std::optional<Target> target = {}) {
  const Workload work(shape);
  // With room to spare, no sharded cache evicts.
  const std::size_t capacity = mix == Mix::misses ? shape.keys / 10 : (shape.keys * 5 / 4) + 200;
  std::vector<Entrant> entrants{enter<Ours>(work, capacity, mix)};
  if (shape.key_size == HyperClock::key_size) entrants.push_back(enter<HyperClock>(work, capacity, mix));
  entrants.push_back(enter<RocksLru>(work, capacity, mix));
  entrants.push_back(enter<LockedLru>(work, capacity, mix));
  if (mix == Mix::hits) {
    entrants.emplace_back([bare = enter<BareMap>(work, capacity, mix)](int count) { return limit(bare(count)); });
  }
  for (const int count : threads) {
    std::vector<Contender> contenders;
    contenders.reserve(entrants.size());
    for (const Entrant& entrant : entrants) contenders.push_back(entrant(count));
    report.compare(with_threads(title, count), contenders, target);
  }
}

const Section hits("memory-hits-small", "100-byte fetch hits among 10,000 entries", [](Report& report) {
  compare(report, "Hit, 10,000 entries", {}, Mix::hits, thread_counts, at_least(2));
});

const Section many_hits("memory-hits-large", "the same among 1,000,000", [](Report& report) {
  compare(report, "Hit, 1,000,000 entries", {.keys = 1'000'000}, Mix::hits, thread_counts, at_least(1.5));
});

const Section misses("memory-misses", "fetch of 100,000 keys through 10,000 entries", [](Report& report) {
  compare(report, "Working set 10x capacity", {.keys = 100'000}, Mix::misses, thread_counts, at_least(1.5));
});

const Section writes("memory-writes", "90% hits and 10% writes among 10,000 entries", [](Report& report) {
  compare(report, "90% reads, 10% writes", {}, Mix::writes, thread_counts, at_least(1.5));
});

const Section shapes("memory-shapes", "hits with other keys and values", [](Report& report) {
  constexpr std::array one{1};
  constexpr std::array two{2};
  compare(report, "8-byte keys", {.key_size = 8}, Mix::hits, one);
  compare(report, "200-byte keys", {.key_size = 200}, Mix::hits, one);
  compare(report, "8-byte values", {.value_size = 8}, Mix::hits, one);
  compare(report, "1 MB values", {.keys = 50, .value_size = 1 << 20}, Mix::hits, one);
  compare(report, "Uniform keys", {.skew = 0}, Mix::hits, one);
  compare(report, "One hot key", {.keys = 1}, Mix::hits, two);
});

}  // namespace
}  // namespace cachestore::bench
