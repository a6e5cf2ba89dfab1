#include "table/history.hpp"

#include <algorithm>

namespace cachestore::detail::table_parts {
namespace {

/// A range of a record's bits.
struct Field {
  unsigned shift;
  unsigned width;

  [[nodiscard]] constexpr std::uint32_t mask() const { return (1U << width) - 1; }
  [[nodiscard]] constexpr std::uint32_t make(std::uint32_t value) const { return (value & mask()) << shift; }
  [[nodiscard]] constexpr std::uint32_t in(std::uint32_t record) const { return (record >> shift) & mask(); }
};

constexpr Field fingerprint_field{.shift = 0, .width = 11};
constexpr Field uses_field{.shift = 11, .width = 4};
constexpr Field tick_field{.shift = 15, .width = 9};
constexpr Field area_field{.shift = 24, .width = 1};
constexpr Field steps_field{.shift = 25, .width = 7};

std::uint32_t fingerprint(Hash hash) { return std::max(fingerprint_field.make(hash.fingerprint()), 1U); }

}  // namespace

void History::remember(Hash hash, const Usage& usage, bool from_main, unsigned now, std::size_t count) {
  const std::size_t wanted = (count / 4) + 1;
  if (3 * sets_.size() < 2 * wanted || 2 * sets_.size() > 3 * wanted) sets_ = std::vector<Set>(wanted);

  Odometer& odometer = odometers_[from_main ? 1 : 0];
  if (++odometer.evictions >= count / steps_per_turnover) {
    ++odometer.steps;
    odometer.evictions = 0;
  }

  // A record's ticks wrap sooner than a node's, so a great age is cut short.
  const unsigned age = std::min(usage.age(now), tick_field.mask() * 3 / 4);
  auto& records = sets_[hash.place(sets_.size())].records;
  const auto older = records;
  std::copy(older.begin(), older.end() - 1, records.begin() + 1);
  records.front() = fingerprint(hash) | uses_field.make(usage.uses) | tick_field.make(now - age) |
                    area_field.make(from_main ? 1 : 0) | steps_field.make(odometer.steps);
}

std::optional<History::Memory> History::recall(Hash hash, unsigned now) {
  if (sets_.empty()) return std::nullopt;
  auto& records = sets_[hash.place(sets_.size())].records;
  const auto found =
      std::ranges::find(records, fingerprint(hash), [](auto bits) { return fingerprint_field.in(bits); });
  if (found == records.end()) return std::nullopt;
  const std::uint32_t record = *found;
  *std::copy(found + 1, records.end(), found) = 0;

  const unsigned age = (now - tick_field.in(record)) & tick_field.mask();
  const unsigned steps = odometers_[area_field.in(record)].steps;
  return Memory{.usage = {.last_tick = now - age, .uses = uses_field.in(record)},
                .from_main = area_field.in(record) != 0,
                .distance = (steps - steps_field.in(record)) & steps_field.mask()};
}

}  // namespace cachestore::detail::table_parts
