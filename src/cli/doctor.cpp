#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "cli/commands.hpp"
#include "cli/finding.hpp"
#include "config/built_backends.hpp"
#include "config/url.hpp"

namespace cachestore::cli {
namespace {

using namespace std::chrono_literals;
using Level = Finding::Level;

Finding check_latency(CacheStore& store) {
  constexpr std::size_t most_pings = 50;
  using Clock = std::chrono::steady_clock;
  std::vector<std::chrono::duration<double, std::milli>> trips;
  const auto end = Clock::now() + 1s;
  do {
    const auto start = Clock::now();
    const Outcome outcome = store.ping();
    if (outcome.failed()) return {Level::problem, "latency", outcome.error(), "check the network, or raise timeout"};
    trips.emplace_back(Clock::now() - start);
  } while (trips.size() < most_pings && Clock::now() < end);

  std::ranges::sort(trips);
  const auto median = trips[trips.size() / 2];
  Finding finding{Level::ok, "latency",
                  fmt::format("median {:.2f} ms, worst {:.2f} ms, of {} pings", median.count(), trips.back().count(),
                              trips.size())};
  if (median > 5ms) {
    finding.level = Level::warning;
    finding.cure = "move the server nearer, read in batches, or turn on the local tier with local=64MB";
  }
  return finding;
}

Finding check_calls(CacheStore& store) {
  const std::string probe = key("cachestore-doctor", std::random_device()());
  const Options brief{.expires_in = 1min};
  const auto problem = [](std::string_view call, const Outcome& outcome) {
    return Finding{Level::problem, "calls",
                   fmt::format("{}: {}", call, outcome.failed() ? outcome.error() : "the value was not there"),
                   "see the server's checks and its log"};
  };
  if (const Outcome written = store.write(probe, "a", brief); written.failed()) return problem("write", written);
  const Outcome updated = store.update<std::string>(probe, [](const std::string& text) { return text + 'b'; });
  const Outcome erased = store.erase(probe);
  if (!updated) return problem("update", updated);
  if (!erased) return problem("erase", erased);
  return {Level::ok, "calls", "a write, a conditional write and an erase work"};
}

Findings examine_servers([[maybe_unused]] const detail::StoreUrl& url) try {
#if CACHESTORE_WITH_MEMCACHED
  if (const auto* config = std::get_if<MemcachedConfig>(&url.store)) return examine(*config);
#endif
#if CACHESTORE_WITH_REDIS
  if (const auto* config = std::get_if<RedisConfig>(&url.store)) return examine(*config);
#endif
  return {};
} catch (const std::runtime_error& error) {
  return {{Level::unknown, "servers", error.what()}};
}

void print_report(const Invocation& call, const Findings& findings, bool healthy) {
  constexpr std::array<std::string_view, 4> level_names{"ok", "unknown", "warning", "problem"};
  Json checks = Json::array();
  std::string text;
  std::string_view server;
  for (const Finding& finding : findings) {
    const std::string_view level = level_names.at(static_cast<std::size_t>(finding.level));
    checks.push_back({{"level", level},
                      {"check", finding.check},
                      {"server", finding.server},
                      {"detail", finding.detail},
                      {"cure", finding.cure}});
    if (std::exchange(server, finding.server) != finding.server) text += fmt::format("\n{}\n", server);
    text += fmt::format("{:<9}{:<13}{}\n", level, finding.check, finding.detail);
    if (!finding.cure.empty()) text += fmt::format("{:22}cure: {}\n", "", finding.cure);
  }
  call.answer({{"healthy", healthy}, {"checks", checks}}, text);
}

}  // namespace

int doctor(const Invocation& call) {
  const auto store = call.open_store();
  const detail::StoreUrl url = detail::parse_url(call.url);
  const Outcome reached = store->ping();

  Findings findings;
  if (reached.failed()) {
    findings.push_back({Level::problem, "connection", reached.error(),
                        "check that the server runs, and the URL's address and credentials"});
  } else {
    findings.push_back({Level::ok, "connection", fmt::format("the {} store answers", store->backend_name())});
    findings.push_back(check_latency(*store));
    if (!std::holds_alternative<detail::NullConfig>(url.store)) findings.push_back(check_calls(*store));
  }
  // Also after a failed ping: the cause may be one server of several, or a missing permission.
  std::ranges::move(examine_servers(url), std::back_inserter(findings));

  const bool healthy = std::ranges::count(findings, Level::problem, &Finding::level) == 0;
  print_report(call, findings, healthy);
  if (reached.failed()) return exit_error;
  return healthy ? exit_done : exit_miss;
}

}  // namespace cachestore::cli
