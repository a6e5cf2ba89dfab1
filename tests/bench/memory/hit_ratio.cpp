#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>
#include <unordered_set>
#include <vector>

#include "bench/harness.hpp"
#include "bench/memory/caches.hpp"
#include "support/process.hpp"

namespace cachestore::bench {
namespace {

using Requests = std::vector<std::string_view>;

/// One key a line, plain or compressed with xz.
std::string read_trace(const std::filesystem::path& path) {
  auto result = test::run({.arguments = {"xz", "--decompress", "--stdout", "--force", "--", path}});
  if (result.exit_code != 0) throw std::runtime_error(result.err);
  return std::move(result.out);
}

Requests lines_of(std::string_view text) {
  Requests lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (length != 0) lines.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

/// Well-known traces run at the sizes for which the target was set, and others at shares of their keys.
std::vector<std::size_t> capacities_for(const std::string& name, const Requests& requests) {
  const std::map<std::string, std::vector<std::size_t>> known{{"loop", {500}},          {"multi3", {1000, 2500}},
                                                              {"oltp", {1000, 10'000}}, {"orm-busy", {625, 2500}},
                                                              {"sprite", {300, 600}},   {"web07", {500, 2000}}};
  if (const auto found = known.find(name); found != known.end()) return found->second;
  const std::size_t keys = std::unordered_set(requests.begin(), requests.end()).size();
  return {(keys / 100) + 1, (keys / 10) + 1};
}

double hit_percent(std::size_t misses, const Requests& requests) {
  return 100 - (100 * static_cast<double>(misses) / static_cast<double>(requests.size()));
}

const Section hit_ratio(
    "memory-hit-ratio", "hit ratios on the *.txt and *.txt.xz files of --traces", [](Report& report) {
      if (report.settings().traces.empty()) return fmt::print("skipped: give --traces\n");
      const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(report.settings().traces), {});
      const std::string value = "value";
      double sum = 0;
      double worst_lead = 100;
      int rows = 0;
      for (const auto& path : paths) {
        const auto plain = path.extension() == ".xz" ? path.stem() : path.filename();
        if (plain.extension() != ".txt") continue;
        const std::string text = read_trace(path);
        const Requests requests = lines_of(text);
        if (requests.empty()) continue;
        for (const std::size_t capacity : capacities_for(plain.stem(), requests)) {
          Ours ours(capacity);
          LockedLru lru(capacity);
          for (const std::string_view key : requests) {
            ours.fetch(key, value);
            lru.fetch(key, value);
          }
          const double percent = hit_percent(ours.store().stats().loads, requests);
          const double lru_percent = hit_percent(lru.misses(), requests);
          report.figure(fmt::format("{}, {} entries", plain.stem().string(), capacity), percent,
                        fmt::format("%   LRU {:.2f} %", lru_percent));
          sum += percent;
          worst_lead = std::min(worst_lead, percent - lru_percent);
          ++rows;
        }
      }
      if (rows == 0) throw std::runtime_error("no *.txt or *.txt.xz trace in " + report.settings().traces.string());
      report.figure("Mean hit ratio", sum / rows, "%", at_least(61));
      report.figure("Least lead over LRU", worst_lead, "points", at_least(-1));
    });

}  // namespace
}  // namespace cachestore::bench
