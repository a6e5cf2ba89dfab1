#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

/// A store that is connected, on a server that has its scripts and records.
class Counted : public Stage {
 public:
  explicit Counted(Setup setup) : Stage(setup) {
    store->fetch("warm", {.tags = {"tag"}}, returning("x"));
    store->increment("warm counter");
  }

  std::size_t trips_of(const std::function<void()>& calls) {
    const std::size_t before = proxy.round_trips();
    calls();
    return proxy.round_trips() - before;
  }
};

}  // namespace

TEST_CASE("single calls take their stated round trips") {
  Counted stage(GENERATE(setups(std::nullopt, false)));
  CacheStore& store = *stage.store;
  const bool redis = stage.setup.is_redis();
  const auto fetch = [&](const Options& options) {
    return stage.trips_of([&] { store.fetch("k", options, returning("v")); });
  };

  SECTION("fetch") {
    const Options options{.expires_in = 1h, .race_condition_ttl = GENERATE(0s, 10s)};
    CHECK(fetch(options) <= (redis ? 3 : 4));
    CHECK(fetch(options) == 1);
    REQUIRE(store.expire("k"));
    CHECK(fetch(options) <= (redis ? 3 : 4));
    REQUIRE(store.clear());
    CHECK(fetch(options) <= (redis ? 3 : 4));
    CHECK(store.stats().loads == 4);
  }
  SECTION("a tagged hit") {
    fetch({.tags = {"tag"}});
    CHECK(fetch({.tags = {"tag"}}) == 1);
    CHECK(fetch({}) <= 2);
    CHECK(stage.trips_of([&] { store.invalidate_tag("tag"); }) == 1);
  }
  SECTION("changes") {
    CHECK(stage.trips_of([&] { store.write("k", "v"); }) == 1);
    CHECK(stage.trips_of([&] { store.erase("k"); }) == 1);
    CHECK(stage.trips_of([&] { store.increment("n"); }) == (redis ? 1 : 2));
    CHECK(stage.trips_of([&] { store.increment("n"); }) == (redis ? 1 : 2));
  }
}

TEST_CASE("a batch takes round trips per chunk, never per key") {
  Counted stage(GENERATE(setups(std::nullopt, false)));
  CacheStore& store = *stage.store;
  const std::size_t size = GENERATE(0, 40, 2000);
  const Options options = GENERATE(Options{}, Options{.tags = {"tag"}}, Options{.raw = true});
  CAPTURE(size, options.raw.value_or(false));
  std::vector<std::string> keys;
  std::vector<std::pair<std::string, std::string>> pairs;
  while (keys.size() < size) pairs.emplace_back(keys.emplace_back(key("k", keys.size())), "v");
  // The proxy also counts each piece of a long request that follows a piece of its reply.
  const std::size_t limit = size == 0 ? 0 : std::max<std::size_t>(15, size / 8);

  const auto load = [](const std::vector<std::string>& missing) { return missing; };
  CHECK(stage.trips_of([&] { store.fetch_multi(keys, options, load); }) <= limit);
  CHECK(stage.trips_of([&] { store.read_multi(keys, options); }) <= limit);
  CHECK(store.stats().hits == size);
  CHECK(stage.trips_of([&] { store.write_multi(pairs, options); }) <= limit);
  CHECK(stage.trips_of([&] { store.erase_multi(keys, options); }) <= limit);
}

TEST_CASE("a hit in the local tier takes no round trip, tagged or not") {
  Stage stage(GENERATE(setups(std::nullopt, true)));
  stage.peer->write("plain", "v");
  stage.peer->write("tagged", "v", {.tags = {"tag"}});
  stage.hold_locally("plain");
  stage.hold_locally("tagged");
}

}  // namespace cachestore::test
