#pragma once

// A file of benchmarks registers its sections:
//
//   const Section hits("memory-hits", "fetch hits beside other caches", [](Report& report) {
//     const auto ours = contender("cachestore", {.threads = 2}, [&](int thread) {
//       return [&, order = zipf(keys.size(), 1 << 20, thread)](std::size_t call) { keep(...); };
//     });
//     report.compare("100-byte hit, 2 threads", {ours, peer, limit(map)}, at_least(2));
//   });

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cachestore::bench {

using Seconds = std::chrono::duration<double>;

/// In microseconds.
struct Percentiles {
  double p50{}, p99{}, p9999{}, max{};
};

Percentiles percentiles(std::vector<float> microseconds);

struct Measurement {
  double calls_per_second{};  ///< Of all threads together.
  double cpu_ns_per_call{};   ///< Of this whole process, background threads included.
  std::optional<Percentiles> latency{};
};

struct Load {
  int threads = 1;
  /// Times each call, which adds two readings of the clock to it.
  bool latency = false;
};

/// Stops the compiler from dropping the work that made `value`.
template <class T>
inline void keep(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// One thread's share of a measurement.
struct Lane {
  int thread{};
  std::function<void()> await_start{};
  const std::atomic<bool>* stop{};
  std::size_t calls{};
  std::vector<float> microseconds{};
};

Measurement run_lanes(int threads, Seconds length, const std::function<void(Lane&)>& run);

/// Each thread calls `make_body(thread)` before the clock starts, and then `body(0)`, `body(1)`... for `length`.
template <std::invocable<int> MakeBody>
Measurement measure(Load load, Seconds length, const MakeBody& make_body) {
  return run_lanes(load.threads, length, [&](Lane& lane) {
    auto body = make_body(lane.thread);
    const std::atomic<bool>& stop = *lane.stop;
    std::size_t calls = 0;
    lane.await_start();
    if (load.latency) {
      do {
        const auto start = std::chrono::steady_clock::now();
        body(calls++);
        const std::chrono::duration<float, std::micro> taken = std::chrono::steady_clock::now() - start;
        lane.microseconds.push_back(taken.count());
      } while (!stop.load(std::memory_order_relaxed));
    } else {
      do body(calls++);
      while (!stop.load(std::memory_order_relaxed));
    }
    lane.calls = calls;
  });
}

struct Contender {
  std::string name{};
  std::function<Measurement(Seconds)> run{};
  bool peer = true;
};

template <std::invocable<int> MakeBody>
Contender contender(std::string name, Load load, const MakeBody& make_body) {
  return {std::move(name), [=](Seconds length) { return measure(load, length, make_body); }};
}

/// Shown beside the others, and left out of the ratio.
inline Contender limit(Contender shown) {
  shown.peer = false;
  return shown;
}

struct Target {
  double bound{};
  bool is_minimum{};
};

constexpr Target at_least(double bound) { return {bound, true}; }
constexpr Target at_most(double bound) { return {bound, false}; }

struct Settings {
  Seconds seconds{1};              ///< For each contender of a comparison.
  std::filesystem::path traces{};  ///< Empty when not given.
};

/// Prints results as they come.
class Report {
 public:
  explicit Report(Settings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Runs the contenders in turns, so that the machine's drift touches all alike, and returns each one's median turn.
  /// Prints them, with the first one's speed as a multiple of its fastest peer's if it has any.
  std::vector<Measurement> compare(const std::string& title, const std::vector<Contender>& contenders,
                                   std::optional<Target> target = {});
  /// Prints any other result, such as bytes an entry or a ratio of latencies.
  void figure(std::string_view title, double value, std::string_view unit, std::optional<Target> target = {});

  void print_summary() const;
  /// An SVG bar chart of the comparisons that have a target.
  [[nodiscard]] std::string chart() const;

 private:
  struct Bar {
    std::string title;
    double ratio;
    double target;
  };

  std::string verdict(std::string_view title, double value, std::string_view unit, std::optional<Target> target);

  Settings settings_;
  std::vector<Bar> bars_;
  std::size_t targets_ = 0;
  std::vector<std::string> missed_;
};

/// Registers itself. On the command line, any prefix of its name selects it.
struct Section {
  Section(std::string_view section_name, std::string_view section_summary, void (*section_run)(Report&));
  static std::vector<const Section*>& all();

  std::string_view name;
  std::string_view summary;
  void (*run)(Report&);
};

/// `length` numbers below `keys`, where the nth most frequent has weight 1/n^skew; a skew of 0 is uniform. Every seed
/// has the same popular numbers, scattered so that they are not neighbours in memory.
std::vector<std::uint32_t> zipf(std::size_t keys, std::size_t length, int seed, double skew = 0.99);

}  // namespace cachestore::bench
