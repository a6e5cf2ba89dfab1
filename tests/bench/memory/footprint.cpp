#include <malloc.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

#include "bench/harness.hpp"
#include "bench/memory/caches.hpp"
#include "bench/memory/workload.hpp"

namespace cachestore::bench {
namespace {

/// How much the process's resident size has grown since this was made.
class Growth {
 public:
  // Free memory that earlier sections left resident would hide growth.
  Growth() {
    malloc_trim(0);
    start_ = resident();
  }

  [[nodiscard]] double bytes() const { return resident() - start_; }

 private:
  static double resident() {
    double mapped = 0;
    double pages = 0;
    std::ifstream("/proc/self/statm") >> mapped >> pages;
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
  }

  double start_;
};

void measure_overhead(Report& report) {
  constexpr std::size_t entries = 300'000;
  constexpr std::size_t key_size = 16;
  constexpr std::size_t mean_value_size = 100;
  const Growth growth;
  Ours cache(entries);
  // Sixteen sizes meet every rounding of the allocator, and the evictions fill the policy's history.
  for (std::size_t i = 0; i < 3 * entries; ++i) {
    cache.write(numbered_key(i, key_size), std::string(mean_value_size - 7 + (i % 16), 'v'));
  }
  report.figure("Memory beyond key and value", (growth.bytes() / entries) - key_size - (mean_value_size + 0.5),
                "bytes an entry", at_most(96));
}

/// Sizes are spread evenly on a logarithmic scale, whose top swings between small and large.
void churn(CacheStore& store, int thread, int threads) {
  std::mt19937_64 random(static_cast<std::uint64_t>(thread));
  const std::string bytes(64 << 10, 'v');
  for (const double largest : {512.0, 65'536.0, 4096.0, 256.0, 16'384.0}) {
    std::uniform_real_distribution<double> exponent(std::log(16), std::log(largest));
    for (int i = 0; i < 400'000 / threads; ++i) {
      const auto size = static_cast<std::size_t>(std::exp(exponent(random)));
      keep(store.fetch(numbered_key(random() % 1'000'000), [&] { return bytes.substr(0, size); }));
    }
  }
}

void measure_churn(Report& report, int threads) {
  const MemoryConfig config;
  const Growth growth;
  MemoryStore store(config);
  double peak = 0;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(Millis(5))) peak = std::max(peak, growth.bytes());
    });
    std::vector<std::jthread> writers;
    writers.reserve(static_cast<std::size_t>(threads));
    for (int thread = 0; thread < threads; ++thread) writers.emplace_back(churn, std::ref(store), thread, threads);
  }
  report.figure(with_threads("Peak resident size in churn", threads), peak / static_cast<double>(config.size), "x size",
                at_most(1.25));
}

const Section footprint("memory-footprint", "memory for each entry, and under churn of mixed sizes",
                        [](Report& report) {
                          measure_overhead(report);
                          for (const int threads : thread_counts) measure_churn(report, threads);
                        });

const Section pauses("memory-pauses", "each write's time while 10,000,000 entries are filled", [](Report& report) {
  constexpr std::size_t entries = 10'000'000;
  Ours cache(entries);
  const std::string value(8, 'v');
  std::vector<float> microseconds(entries);
  for (std::size_t i = 0; i < entries; ++i) {
    const std::string key = numbered_key(i, 12);
    const auto start = std::chrono::steady_clock::now();
    cache.write(key, value);
    microseconds[i] = std::chrono::duration<float, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  const Percentiles taken = percentiles(std::move(microseconds));
  report.figure("Write while filling, median", taken.p50, "us");
  report.figure("Write while filling, p99.99", taken.p9999, "us");
  report.figure("Write while filling, maximum", taken.max, "us");
});

}  // namespace
}  // namespace cachestore::bench
