// The memory store's shortcuts, which must not show.

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"

namespace cachestore {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a load that outlives its lease by a minute is not stored, whether or not it met another call") {
  const auto clock = std::make_shared<ManualClock>();
  MemoryStore store({.clock = clock});
  const bool meets_another = GENERATE(false, true);
  const Millis length = GENERATE(Millis(65s - 1ms), Millis(65s));
  store.fetch("k", {.lock_ttl = 5s}, [&] {
    if (meets_another) CHECK(store.inspect("k").value_or(EntryInfo()).loading);
    clock->advance(length);
    return "slow";
  });
  CHECK(store.exists("k") == (length < 65s));
}

TEST_CASE("a string's hit counts once, and obeys the short forms' lengths") {
  MemoryStore store;
  const auto load = [] { return "loaded"; };
  store.write("k", "stored");
  CHECK(store.fetch("k", load) == "stored");
  CHECK(store.fetch("k", 1min, 10s, load) == "stored");
  CHECK(store.stats().hits == 2);
  CHECK_THROWS_AS(store.fetch("k", 1min, -1s, load), std::invalid_argument);
  CHECK(store.fetch("k", 0s, load) == "loaded");
  CHECK_FALSE(store.exists("k"));
}

}  // namespace
}  // namespace cachestore
