#include "config/units.hpp"

#include <array>
#include <cctype>
#include <string>
#include <utility>

#include "fuzz/properties.hpp"

namespace cachestore::fuzz {
namespace {

using detail::parse_duration;
using detail::parse_size;
using Unit = std::pair<const char*, std::uint64_t>;

void check_any_text(std::string_view text) {
  const auto duration = parse_duration(text);
  const auto size = parse_size(text);
  if (duration) {
    require(duration->millis() >= Millis(0) && duration->millis() <= never, "a duration is in range");
    require(parse_duration(std::to_string(duration->millis().count()) + "ms") == duration, "a duration round trips");
  }
  require(!size || parse_size(std::to_string(*size)) == size, "a size round trips");

  std::string loud = " ";
  for (const char letter : text) loud += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  loud += '\t';
  require(parse_duration(loud) == duration && parse_size(loud) == size, "letter case and outer spaces do not matter");
}

void check_sum_of_durations(Input input) {
  static constexpr std::array<Unit, 6> units{
      {{"ms", 1}, {"s", 1000}, {" min ", 60'000}, {"h", 3'600'000}, {" days", 86'400'000}, {"w", 604'800'000}}};
  std::string text;
  Millis sum{0};
  for (auto parts = 1 + input.number(1) % 3; parts > 0; --parts) {
    const std::uint64_t count = input.number(input.number(1) % 4);
    const auto& [name, worth] = input.one_of(units);
    text += std::to_string(count) + name;
    sum += Millis(count * worth);
  }
  const auto parsed = parse_duration(text);
  require(parsed && parsed->millis() == (sum < std::chrono::years(100) ? sum : never), "whole durations are exact");
}

void check_whole_size(Input input) {
  static constexpr std::array<Unit, 5> units{
      {{"", 1}, {"KB", 1U << 10}, {" MiB", 1U << 20}, {"g", 1U << 30}, {"tb", 1ULL << 40}}};
  const auto& [name, worth] = input.one_of(units);
  const std::uint64_t count = input.number(input.number(1) % 9);
  const auto parsed = parse_size(std::to_string(count) + name);
  require(count < (1ULL << 53) / worth ? parsed == count * worth : !parsed, "a whole size is exact or refused");
}

}  // namespace

void check_units(std::string_view bytes) {
  check_any_text(bytes);
  check_sum_of_durations(Input(bytes));
  check_whole_size(Input(bytes));
}

}  // namespace cachestore::fuzz
