#pragma once

// What the callers asked and got, and what befell the keys meanwhile. The checker sees nothing else.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <cachestore/time.hpp>

namespace cachestore::simulation {

/// A place in the order of all events.
using Step = std::size_t;
inline constexpr Step not_yet = std::numeric_limits<Step>::max();

/// Keys or tags, a bit for each.
using Set = unsigned;
inline constexpr Set everything = ~0U;
constexpr Set only(int member) { return 1U << member; }

enum class Verb : std::uint8_t {
  fetch,
  force,
  refresh,
  read,
  write,
  write_through,
  write_unless_exist,
  erase,  ///< By key, by glob, or all.
  invalidate_tag,
  expire,
  touch,
  update,
  increment,
};

struct Answer {
  int key;
  std::size_t value;
};

struct Call {
  std::size_t number = 0;
  Verb verb = Verb::read;
  int process = 0;
  Set keys = 0;
  Set tags = 0;
  std::optional<std::string> version{};
  Millis lifetime = never;
  Millis race_condition_ttl{0};
  Millis stale_if_error{0};

  Step begin = 0;
  Step end = not_yet;
  Step saved = not_yet;  ///< When `write_through` changed the source.
  /// Other stores' changes bind this call if they were confirmed before this. A local tier or scope holds it back.
  Step horizon = 0;
  /// When the store had replayed it, if it failed.
  Step replayed = not_yet;
  /// When the first lease that it took ran out.
  Millis lease_end = never;

  std::vector<Answer> answers{};
  std::optional<std::int64_t> count{};
  std::optional<std::size_t> caught{};  ///< The load whose exception it got.
  Set failed = 0;
  Set took_effect = 0;
  bool troubled = false;  ///< It met a fault, or its block was not one that simply returns a value to store.
  bool crashed = false;
};

/// One run of a block, or one value to write. The cached text is its number.
struct Value {
  const Call* call = nullptr;
  int key = 0;
  const Value* origin = nullptr;  ///< The load or write that `update` made it from; otherwise itself.
  Step born = not_yet;            ///< When its block began; not set for a write.
  Step stored = not_yet;          ///< When the server first held it.
  Millis expiry = never;          ///< Before jitter.
  bool threw = false;
};

/// The server lost keys, or took a request whose caller had given up.
struct Mishap {
  Set keys;
  Step step;
};

struct History {
  std::deque<Call> calls;
  std::deque<Value> values;
  std::vector<Mishap> mishaps;
  std::vector<Millis> times;  ///< Of each step.
};

}  // namespace cachestore::simulation
