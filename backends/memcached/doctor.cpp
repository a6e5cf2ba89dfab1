// Part of the command, not of the library.

#include <fmt/format.h>

#include <map>

#include "cli/finding.hpp"
#include "config/client.hpp"
#include "config/text.hpp"
#include "memcached/handle.hpp"

namespace cachestore::cli {
namespace {

using Level = Finding::Level;
using Statistics = std::map<std::string, std::string>;

Statistics ask_stats(memcached_st& handle, const char* group) {
  Statistics statistics;
  const auto collect = [](const memcached_instance_st* /*server*/, const char* name, std::size_t name_size,
                          const char* value, std::size_t value_size, void* context) {
    static_cast<Statistics*>(context)->emplace(std::string(name, name_size), std::string(value, value_size));
    return MEMCACHED_SUCCESS;
  };
  memcached_stat_execute(&handle, group, collect, &statistics);
  return statistics;
}

Findings examine_server(const Endpoint& server, Millis timeout) {
  const auto handle = detail::memcached::make_handle();
  for (const auto wait : {MEMCACHED_BEHAVIOR_CONNECT_TIMEOUT, MEMCACHED_BEHAVIOR_POLL_TIMEOUT}) {
    memcached_behavior_set(handle.get(), wait,
                           static_cast<std::uint64_t>(std::min(timeout, Millis(INT32_MAX)).count()));
  }
  detail::memcached::add_server(*handle, server);

  Statistics settings = ask_stats(*handle, "settings");
  if (settings.empty()) return {{Level::unknown, "settings", "it does not answer `stats settings`"}};
  const auto before = std::chrono::system_clock::now();
  Statistics totals = ask_stats(*handle, nullptr);
  const auto after = std::chrono::system_clock::now();

  Findings findings;
  if (const auto time = detail::parse_number<std::time_t>(totals["time"])) {
    // Its clock is a whole second at start plus whole seconds since.
    findings.push_back(
        judge_clock({before, std::chrono::system_clock::from_time_t(*time), after, std::chrono::seconds(3)}));
  }
  if (settings["evictions"] == "off") {
    findings.push_back(
        {Level::warning, "eviction", "off, so writes fail once memory is full", "start memcached without -M"});
  } else {
    findings.push_back(
        {Level::ok, "eviction",
         fmt::format("LRU within {} bytes; {} items evicted so far", settings["maxbytes"], totals["evictions"])});
  }
  if (settings["cas_enabled"] == "no") {
    findings.push_back({Level::problem, "cas", "off, and leases need it", "start memcached without -C"});
  }
  findings.push_back({Level::ok, "item size", fmt::format("at most {} bytes", settings["item_size_max"])});
  return findings;
}

}  // namespace

Findings examine(const MemcachedConfig& config) {
  Findings all;
  for (const Endpoint& server : config.servers) {
    for (Finding& finding : examine_server(server, config.client.timeout.millis())) {
      finding.server = "memcached " + detail::describe(server);
      all.push_back(std::move(finding));
    }
  }
  return all;
}

}  // namespace cachestore::cli
