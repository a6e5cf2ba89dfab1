#include "fixture.hpp"

namespace cachestore::contract {

TEST_CASE("every form of fetch loads once and then hits", "[fetch]") {
  Fixture t({.expires_in = 1h});
  int loads = 0;
  const auto load = [&] { return ++loads; };
  const auto fetch_all = [&](CacheStore& store) {
    return std::vector{store.fetch("a", load),
                       store.fetch("b", {}, load),
                       store.fetch("c", {.expires_in = 60s}, load),
                       store.fetch("d", 60s, load),
                       store.fetch("e", 1min, 10.5s, load),
                       *store.fetch_shared("f", load),
                       *store.fetch_shared("g", {.expires_in = 60s}, load),
                       *store.fetch_shared("h", 60s, load),
                       *store.fetch_shared("i", 60s, 10s, load)};
  };
  CHECK(fetch_all(t.a) == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9});
  CHECK(fetch_all(t.a) == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9});
  CHECK(fetch_all(t.b) == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9});
  t.advance(60s);
  CHECK(fetch_all(t.b) == std::vector{1, 2, 10, 11, 12, 6, 13, 14, 15});
}

TEST_CASE("the block runs on the calling thread, and is not copied", "[fetch]") {
  Fixture t;
  auto block = [caller = std::make_unique<std::thread::id>(std::this_thread::get_id())] {
    return *caller == std::this_thread::get_id() ? "here" : "elsewhere";
  };
  STATIC_REQUIRE(std::same_as<decltype(t.a.fetch("k", block)), std::string>);
  CHECK(t.a.fetch("k", block) == "here");
}

TEST_CASE("a shared value outlives its entry", "[fetch]") {
  Fixture t;
  const Texts value(100, "text");
  t.a.write("k", value);
  const auto held = t.a.fetch_shared("k", [] { return Texts(); });
  t.a.write("k", Texts{"other"});
  CHECK(*t.a.fetch_shared("k", [] { return Texts(); }) == Texts{"other"});
  t.a.clear();
  CHECK(*held == value);
}

TEST_CASE("a block can choose its value's lifetime, or skip storing", "[fetch]") {
  BothWays t;
  const auto living = [](Millis life) {
    return [life](Fill& fill) {
      fill.expires_in(life);
      return "v";
    };
  };
  t.fetch(t.a, "longer", {.expires_in = 60s}, living(1h));
  CHECK(t.b.inspect("longer").value().time_left == 1h);
  t.fetch(t.a, "shorter", {.expires_at = t.clock->now() + 1h}, living(60s));
  CHECK(t.b.inspect("shorter").value().time_left == 60s);
  CHECK(t.fetch(t.a, "longer", {.force = true}, living(0s)) == "v");
  CHECK_FALSE(t.a.inspect("longer"));

  CHECK(t.fetch(t.a, "skipped", {}, [](Fill& fill) {
    fill.skip();
    return "partial";
  }) == "partial");
  CHECK_FALSE(t.b.inspect("skipped"));
  CHECK(t.fetch(t.b, "skipped", {}, gives("whole")) == "whole");
}

TEST_CASE("not found is cached, unless skip_nil is set", "[fetch]") {
  Fixture t;
  const auto none = [] { return std::optional<int>(); };
  const auto some = [] { return std::optional(7); };
  CHECK_FALSE(t.a.fetch("cached", none));
  CHECK_FALSE(t.b.fetch("cached", some));
  CHECK(t.b.exists("cached"));

  CHECK_FALSE(t.a.fetch("skipped", {.skip_nil = true}, none));
  CHECK_FALSE(t.b.inspect("skipped"));
  CHECK(t.b.fetch("skipped", {.skip_nil = true}, some) == 7);
  CHECK(t.a.fetch("skipped", {.skip_nil = true}, none) == 7);
}

TEST_CASE("force runs the block on a hit, while others still hit", "[fetch]") {
  BothWays t;
  t.write(t.a, "k", "old");
  CHECK_THROWS_AS(t.fetch(t.a, "k", {.force = true}, fails), SourceDown);
  CHECK(t.read(t.a, "k") == "old");
  HeldLoad load(t, t.a, "k", {.force = true}, gives("new"));
  CHECK(t.fetch(t.a, "k", {}, fails) == "old");
  CHECK(t.fetch(t.b, "k", {}, fails) == "old");
  CHECK(load.finish() == "new");
  CHECK(t.read(t.a, "k") == "new");
  CHECK(t.both_read("k", "new"));
}

TEST_CASE("force never waits, and an older load does not undo it", "[fetch]") {
  BothWays t;
  CacheStore& forcer = GENERATE(false, true) ? t.a : t.b;
  HeldLoad older(t, t.a, "k", {.lock_ttl = 1h}, gives("older"));
  CHECK(t.fetch(forcer, "k", {.wait_timeout = 1h, .force = true}, gives("forced")) == "forced");
  CHECK(older.finish() == "older");
  CHECK(t.both_read("k", "forced"));
}

TEST_CASE("a block's exception reaches its caller unchanged, and frees the key", "[fetch]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  CHECK_THROWS_AS(t.fetch(t.a, "k", {}, fails), SourceDown);
  CHECK_THROWS_AS(t.fetch(t.b, "k", {}, [](Fill&) -> std::string { throw 42; }), int);
  CHECK_FALSE(t.a.inspect("k"));
  CHECK(t.fetch(t.a, "k", {}, gives("v")) == "v");
}

TEST_CASE("stale_if_error serves the old value for so long, and reports the error", "[fetch]") {
  BothWays t;
  const Options options{.expires_in = 60s, .stale_if_error = 10min};
  CHECK_THROWS_AS(t.fetch(t.a, "k", options, fails), SourceDown);
  t.fetch(t.a, "k", options, gives("old"));
  t.advance(60s + 10min - 1ms);
  CHECK(t.fetch(t.b, "k", options, fails) == "old");
  const auto events = t.events(Event::Kind::load_error);
  REQUIRE(events.size() == 1);
  CHECK(events[0].key == "k");
  CHECK(events[0].message.find("the source is down") != std::string::npos);
  CHECK(t.b.stats().stale_hits == 1);
  CHECK_FALSE(t.read(t.b, "k"));
  CHECK_THROWS_AS(t.fetch(t.b, "k", {}, fails), SourceDown);

  SECTION("and no longer") {
    t.advance(1ms);
    CHECK_THROWS_AS(t.fetch(t.b, "k", options, fails), SourceDown);
  }
  SECTION("even if the block began in time") {
    const auto fails_late = [&](Fill& fill) {
      t.advance(1ms);
      return fails(fill);
    };
    CHECK_THROWS_AS(t.fetch(t.b, "k", options, fails_late), SourceDown);
  }
  SECTION("and only when the block fails") { CHECK(t.fetch(t.b, "k", options, gives("new")) == "new"); }
}

TEST_CASE("stale windows never serve a value that was invalidated or has another version", "[fetch]") {
  BothWays t;
  Options options{.expires_in = 60s, .race_condition_ttl = 1min, .stale_if_error = 1min, .version = "1", .tags = {"t"}};
  t.fetch(t.a, "k", options, gives("old"));
  t.advance(60s);
  SECTION("erase") { CHECK(t.b.erase("k")); }
  SECTION("tag") { t.b.invalidate_tag("t"); }
  SECTION("clear") { t.b.clear(); }
  SECTION("version") { options.version = "2"; }
  HeldLoad load(t, t.b, "k", options, fails);
  CHECK_FALSE(t.read(t.b, "k", options));
  options.wait_timeout = 0s;
  CHECK_THROWS_AS(t.fetch(t.b, "k", options, fails), SourceDown);
  CHECK_THROWS_AS(load.finish(), SourceDown);
  CHECK_FALSE(t.read(t.b, "k", options));
}

TEST_CASE("after a plain write, the first fetch regenerates and the second gets the original", "[fetch]") {
  BothWays t({.expires_in = 1min});
  CacheStore& second = GENERATE(false, true) ? t.a : t.b;
  t.write(t.a, "foo", "original");
  t.advance(60s);
  CHECK_FALSE(t.read(t.a, "foo"));
  HeldLoad first(t, t.a, "foo", {.race_condition_ttl = 10s}, gives("new value 1"));
  CHECK(t.fetch(second, "foo", {.race_condition_ttl = 10s}, gives("new value 2")) == "original");
  CHECK(t.read(second, "foo") == "original");
  CHECK(first.finish() == "new value 1");
  CHECK(t.both_read("foo", "new value 1"));
}

TEST_CASE("a regenerated value gets the full expires_in", "[fetch]") {
  BothWays t({.expires_in = 300s, .race_condition_ttl = 5s});
  t.fetch(t.a, "k", {}, gives("old"));
  t.advance(301s);
  CHECK(t.fetch(t.a, "k", {}, gives("new")) == "new");
  t.advance(300s - 1ms);
  CHECK(t.fetch(t.b, "k", {}, fails) == "new");
}

TEST_CASE("race_condition_ttl works when far longer or shorter than a second", "[fetch]") {
  BothWays t;
  const auto [life, window, age] =
      GENERATE(table<Millis, Millis, Millis>({{1s, 600s, 400s}, {60s, 300ms, 60s + 299ms}}));
  const Options options{.expires_in = life, .race_condition_ttl = window, .stale_if_error = 1min};
  t.write(t.a, "k", "old", options);
  t.advance(age);
  HeldLoad load(t, t.a, "k", options, gives("new"));
  CHECK(t.fetch(t.b, "k", options, gives("second load")) == "old");
  CHECK(load.finish() == "new");
}

TEST_CASE("an old value is served for at most twice race_condition_ttl", "[fetch]") {
  BothWays t({.expires_in = 60s, .race_condition_ttl = 10s});
  t.write(t.a, "k", "old");
  t.advance(70s - 1ms);
  CHECK_THROWS_AS(t.fetch(t.a, "k", {}, fails), SourceDown);
  // The extension outlasts the failure, which gives the source a rest.
  t.advance(10s - 1ms);
  CHECK(t.fetch(t.b, "k", {}, gives("unwanted")) == "old");
  t.advance(2ms);
  HeldLoad load(t, t.a, "k", {}, gives("new"));
  CHECK_FALSE(t.read(t.b, "k"));
  CHECK(t.fetch(t.b, "k", {.wait_timeout = 0s}, gives("own")) == "own");
}

TEST_CASE("past race_condition_ttl nobody gets the old value", "[fetch]") {
  BothWays t({.expires_in = 60s, .race_condition_ttl = 10s});
  t.write(t.a, "k", "old");
  t.advance(70s);
  HeldLoad load(t, t.a, "k", {}, gives("new"));
  CHECK_FALSE(t.read(t.b, "k"));
}

TEST_CASE("an extended value counts as expired to touch, update and unless_exist", "[fetch]") {
  Fixture t({.expires_in = 60s, .race_condition_ttl = 10s});
  t.a.write("k", "old");
  t.advance(60s);
  CHECK_THROWS_AS(t.a.fetch("k", fails), SourceDown);
  CHECK(t.b.read("k") == "old");
  CHECK(no_effect(t.b.touch("k", 1h)));
  CHECK(no_effect(t.b.update<std::string>("k", [](const std::string& old) { return old + "er"; })));
  CHECK(t.b.write("k", "new", {.unless_exist = true}));
}

TEST_CASE("a value past refresh_after is served, due, and refreshed by one caller", "[fetch]") {
  Fixture t;
  const Options options{.expires_in = 60s, .refresh_after = 20s};
  Due due;
  t.a.fetch("k", options, gives("old"), due);
  t.advance(20s - 1ms);
  t.a.fetch("k", options, fails, due);
  CHECK(due.positions.empty());
  CHECK_FALSE(t.a.refresh("k", options, fails));
  t.advance(1ms);
  CHECK(t.a.fetch("k", options, fails, due) == "old");
  CHECK(due.positions == std::vector<std::size_t>{0});
  CHECK(t.a.refresh("k", options, [&] {
    CHECK_FALSE(t.b.refresh("k", options, fails));
    CHECK(t.b.fetch("k", options, fails) == "old");
    return "new";
  }));
  CHECK(t.a.inspect("k").value().time_left == 60s);
  CHECK_FALSE(t.b.refresh("k", options, fails));
  CHECK(t.both_read("k", "new"));
}

}  // namespace cachestore::contract
