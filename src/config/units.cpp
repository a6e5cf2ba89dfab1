#include "config/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "config/text.hpp"

namespace cachestore::detail {
namespace {

struct Unit {
  std::string_view spellings;
  double worth;
};

constexpr std::array<Unit, 7> time_units{{
    {"us usec usecs microsecond microseconds", 1e-3},
    {"ms msec msecs milli millis millisecond milliseconds", 1},
    {"s sec secs second seconds", 1e3},
    {"m min mins minute minutes", 60e3},
    {"h hr hrs hour hours", 3600e3},
    {"d day days", 86400e3},
    {"w wk week weeks", 7 * 86400e3},
}};

constexpr std::array<Unit, 5> size_units{{
    {"b byte bytes", 1},
    {"k kb ki kib kilobyte kilobytes", 0x1p10},
    {"m mb mi mib megabyte megabytes", 0x1p20},
    {"g gb gi gib gigabyte gigabytes", 0x1p30},
    {"t tb ti tib terabyte terabytes", 0x1p40},
}};

/// Digits with at most one point: no sign, exponent or infinity.
std::optional<double> take_amount(std::string_view& text) {
  const auto amount = parse_number<double>(take(text, text.find_first_not_of("0123456789.")));
  text = trim(text);
  return amount;
}

std::optional<double> take_unit(std::string_view& text, std::span<const Unit> units) {
  const std::string_view word = take(text, text.find_first_not_of(letters));
  text = trim(text);
  for (auto [spellings, worth] : units) {
    while (!spellings.empty()) {
      if (take_until(spellings, ' ') == word) return worth;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "never") return never;

  std::string_view rest = lower;
  double millis = 0;
  bool first = true;
  do {
    const auto amount = take_amount(rest);
    // Only a lone number goes without its unit: `1h30` could mean minutes or seconds.
    const auto unit = first && rest.empty() ? 1e3 : take_unit(rest, time_units);
    if (!amount || !unit) return std::nullopt;
    millis += *amount * *unit;
    first = false;
  } while (!rest.empty());
  return std::chrono::duration<double, std::milli>(millis);
}

std::optional<std::size_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  const auto amount = take_amount(rest);
  const auto unit = rest.empty() ? 1.0 : take_unit(rest, size_units);
  if (!amount || !unit || !rest.empty()) return std::nullopt;

  const double bytes = *amount * *unit;
  // A fraction of a byte is a forgotten unit. Past 2^53 a double would change the number.
  if (*unit == 1 && bytes != std::floor(bytes)) return std::nullopt;
  if (bytes >= std::min(0x1p53, static_cast<double>(std::numeric_limits<std::size_t>::max()))) return std::nullopt;
  return static_cast<std::size_t>(std::ceil(bytes));
}

}  // namespace cachestore::detail
