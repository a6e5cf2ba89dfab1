#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <thread>

#include "bench/harness.hpp"

using cachestore::bench::Report;
using cachestore::bench::Seconds;
using cachestore::bench::Section;

int main(int argc, char** argv) try {
  std::vector<std::string> prefixes;
  double seconds = 1;
  std::string traces;
  std::string chart;

  std::string listing = "Sections:\n";
  for (const Section* section : Section::all()) listing += fmt::format("  {:<28}{}\n", section->name, section->summary);
  const auto names_a_section = [](const std::string& prefix) {
    const auto selected = [&](const Section* section) { return section->name.starts_with(prefix); };
    return std::ranges::any_of(Section::all(), selected) ? "" : "no section's name starts with " + prefix;
  };

  CLI::App app("Measures cachestore beside its peers.", "bench");
  app.footer(listing);
  app.add_option("sections", prefixes, "Sections, or prefixes of their names; all by default")->check(names_a_section);
  app.add_option("-s,--seconds", seconds, "Time for each measurement")
      ->check(CLI::Range(0.001, 600.0))
      ->capture_default_str();
  app.add_option("--traces", traces, "A directory of access traces, for hit ratios")->check(CLI::ExistingDirectory);
  app.add_option("--chart", chart, "Draw the ratios in this SVG file");
  CLI11_PARSE(app, argc, argv);

  Report report({.seconds = Seconds(seconds), .traces = traces});
  fmt::print("{} cores, {} s a measurement\n", std::thread::hardware_concurrency(), seconds);
  for (const Section* section : Section::all()) {
    const auto selects = [&](const std::string& prefix) { return section->name.starts_with(prefix); };
    if (!prefixes.empty() && std::ranges::none_of(prefixes, selects)) continue;
    fmt::print("\n== {}: {}\n", section->name, section->summary);
    section->run(report);
  }
  report.print_summary();
  if (!chart.empty() && !(std::ofstream(chart) << report.chart()).flush())
    throw std::runtime_error("cannot write " + chart);
} catch (const std::exception& error) {
  fmt::print(stderr, "bench: {}\n", error.what());
  return 1;
}
