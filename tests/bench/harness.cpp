#include "bench/harness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <latch>
#include <random>
#include <thread>

namespace cachestore::bench {
namespace {

constexpr std::size_t turns = 5;

Seconds cpu_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

void print_row(std::string_view name, const Measurement& result) {
  fmt::print("  {:<38}{:>13.0f} calls/s{:>12.1f} ns CPU", name, result.calls_per_second, result.cpu_ns_per_call);
  if (result.latency) fmt::print("   p50 {:.1f} us, p99 {:.1f} us", result.latency->p50, result.latency->p99);
  fmt::print("\n");
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return escaped;
}

}  // namespace

Percentiles percentiles(std::vector<float> microseconds) {
  if (microseconds.empty()) return {};
  const auto at = [&](double share) {
    const auto nth = microseconds.begin() + std::lround(share * static_cast<double>(microseconds.size() - 1));
    std::ranges::nth_element(microseconds, nth);
    return *nth;
  };
  return {at(0.5), at(0.99), at(0.9999), at(1)};
}

Measurement run_lanes(int threads, Seconds length, const std::function<void(Lane&)>& run) {
  std::latch ready(threads);
  std::latch go(1);
  alignas(64) std::atomic<bool> stop = false;
  const auto await_start = [&] {
    ready.count_down();
    go.wait();
  };

  std::vector<Lane> lanes(static_cast<std::size_t>(threads));
  std::vector<std::jthread> workers;
  for (Lane& lane : lanes) {
    lane = {.thread = static_cast<int>(workers.size()), .await_start = await_start, .stop = &stop};
    workers.emplace_back(run, std::ref(lane));
  }
  ready.wait();
  const Seconds cpu_start = cpu_time();
  const auto start = std::chrono::steady_clock::now();
  go.count_down();
  std::this_thread::sleep_for(length);
  stop = true;
  // A call may be as long as the whole turn, so the clock stops only when the last one has ended.
  workers.clear();
  const Seconds elapsed = std::chrono::steady_clock::now() - start;
  const std::chrono::duration<double, std::nano> cpu = cpu_time() - cpu_start;

  double calls = 0;
  std::vector<float> microseconds;
  for (const Lane& lane : lanes) {
    calls += static_cast<double>(lane.calls);
    microseconds.insert(microseconds.end(), lane.microseconds.begin(), lane.microseconds.end());
  }
  Measurement result{calls / elapsed.count(), cpu.count() / calls};
  if (!microseconds.empty()) result.latency = percentiles(std::move(microseconds));
  return result;
}

std::vector<Measurement> Report::compare(const std::string& title, const std::vector<Contender>& contenders,
                                         std::optional<Target> target) {
  std::vector<std::vector<Measurement>> samples(contenders.size());
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i)
      samples[i].push_back(contenders[i].run(settings_.seconds / turns));
  }

  fmt::print("{}\n", title);
  std::vector<Measurement> results;
  double best_peer = 0;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    std::ranges::sort(samples[i], {}, &Measurement::calls_per_second);
    results.push_back(samples[i][turns / 2]);
    print_row(contenders[i].name, results[i]);
    if (i > 0 && contenders[i].peer) best_peer = std::max(best_peer, results[i].calls_per_second);
  }
  if (best_peer > 0) {
    const double ratio = results.front().calls_per_second / best_peer;
    fmt::print("  {:<38}{:>13.2f} x{}\n", "ratio to the fastest peer", ratio, verdict(title, ratio, "x", target));
    if (target) bars_.push_back({title, ratio, target->bound});
  }
  std::fflush(stdout);
  return results;
}

void Report::figure(std::string_view title, double value, std::string_view unit, std::optional<Target> target) {
  fmt::print("{:<40}{:>13.2f} {}{}\n", title, value, unit, verdict(title, value, unit, target));
  std::fflush(stdout);
}

std::string Report::verdict(std::string_view title, double value, std::string_view unit, std::optional<Target> target) {
  if (!target) return "";
  const bool met = target->is_minimum ? value >= target->bound : value <= target->bound;
  const std::string wanted = fmt::format("target {} {:g} {}", target->is_minimum ? ">=" : "<=", target->bound, unit);
  ++targets_;
  if (!met) missed_.push_back(fmt::format("{}: {:.2f} {}, {}", title, value, unit, wanted));
  return fmt::format("   {}: {}", wanted, met ? "met" : "MISSED");
}

void Report::print_summary() const {
  fmt::print("\n{} of {} targets met\n", targets_ - missed_.size(), targets_);
  for (const std::string& line : missed_) fmt::print("  missed {}\n", line);
}

std::string Report::chart() const {
  constexpr double left = 400;
  constexpr double width = 400;
  constexpr std::size_t top = 40;
  constexpr std::size_t row = 24;
  // The scale ends at 5x, or one ratio in the hundreds would flatten all the others.
  const auto length = [](double ratio) { return width * std::min(ratio / 5, 1.0); };
  const std::size_t bottom = top + row * bars_.size();

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="870" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-weight="bold">Speed as a multiple of the fastest peer (dashed: equal; tick: target; bars end at 5x)</text>
)",
      bottom + 10);
  std::size_t y = top;
  for (const Bar& bar : bars_) {
    svg += fmt::format(R"svg(<g transform="translate({} {})"><text x="-8" y="14" text-anchor="end">{}</text>)svg", left,
                       y, xml_text(bar.title));
    svg += fmt::format(R"(<rect width="{:.1f}" height="18" fill="{}"/><path d="M{:.1f} -1v20" stroke="black"/>)",
                       length(bar.ratio), bar.ratio >= bar.target ? "#5b9bd5" : "#e69f00", length(bar.target));
    svg += fmt::format(R"(<text x="{:.1f}" y="14">{:.2f}x</text></g>)", length(std::max(bar.ratio, bar.target)) + 6,
                       bar.ratio) +
           '\n';
    y += row;
  }
  return svg +
         fmt::format(R"(<path d="M{} {}V{}" stroke="gray" stroke-dasharray="3"/></svg>)", left + length(1), top,
                     bottom) +
         '\n';
}

Section::Section(std::string_view section_name, std::string_view section_summary, void (*section_run)(Report&))
    : name(section_name), summary(section_summary), run(section_run) {
  all().push_back(this);
}

std::vector<const Section*>& Section::all() {
  static std::vector<const Section*> sections;
  return sections;
}

std::vector<std::uint32_t> zipf(std::size_t keys, std::size_t length, int seed, double skew) {
  std::vector<double> weights(keys);
  for (std::size_t rank = 0; rank < keys; ++rank) weights[rank] = std::pow(static_cast<double>(rank + 1), -skew);
  std::ranges::shuffle(weights, std::mt19937_64());
  std::discrete_distribution<std::uint32_t> pick(weights.begin(), weights.end());
  std::mt19937_64 random(static_cast<std::uint64_t>(seed));
  std::vector<std::uint32_t> sequence(length);
  std::ranges::generate(sequence, [&] { return pick(random); });
  return sequence;
}

}  // namespace cachestore::bench
