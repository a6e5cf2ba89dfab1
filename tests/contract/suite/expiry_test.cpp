#include <set>

#include "fixture.hpp"

namespace cachestore::contract {

using std::chrono::days;
using std::chrono::years;

TEST_CASE("a value is fresh until its expiry, to the millisecond", "[expiry]") {
  BothWays t;
  // The stale window keeps the server's copy while this clock stands still.
  const Millis life = GENERATE(Millis(1), Millis(500), Millis(60'000));
  t.advance(GENERATE(Millis(0), Millis(700)));
  t.write(t.a, "k", "old", {.expires_in = life, .stale_if_error = 1min});
  t.advance(life - 1ms);
  CHECK(t.read(t.a, "k") == "old");
  CHECK(t.fetch(t.b, "k", {}, gives("early")) == "old");
  t.advance(1ms);
  CHECK_FALSE(t.read(t.a, "k"));
  CHECK_FALSE(t.b.exists("k"));
  CHECK_FALSE(t.b.inspect("k"));
  CHECK(t.fetch(t.b, "k", {}, gives("new")) == "new");
  CHECK(t.read(t.a, "k") == "new");
  CHECK(t.a.stats().errors + t.b.stats().errors == 0);
}

TEST_CASE("long lifetimes are kept, and end on time", "[expiry]") {
  BothWays t;
  const Millis life = GENERATE(as<Millis>(), days(30) - 1s, days(30), days(30) + 1s, years(20));
  t.write(t.a, "written", "v", {.expires_in = life});
  t.fetch(t.a, "fetched", {.expires_in = life, .race_condition_ttl = 1min, .tags = {"t"}}, gives("v"));
  for (const Millis step : {0ms, life - 1ms}) {
    t.advance(step);
    CHECK(t.read(t.b, "written") == "v");
    CHECK(t.read(t.b, "fetched") == "v");
  }
  t.advance(1ms);
  CHECK_FALSE(t.read(t.b, "written"));
  CHECK_FALSE(t.read(t.b, "fetched"));
}

TEST_CASE("a huge duration is never, in every option", "[expiry]") {
  BothWays t;
  const auto huge = std::chrono::hours::max();
  const Options options{.expires_in = huge,
                        .race_condition_ttl = huge,
                        .stale_if_error = huge,
                        .jitter = huge,
                        .lock_ttl = huge,
                        .wait_timeout = huge};
  CHECK(t.fetch(t.a, "k", options, gives("v")) == "v");
  CHECK(t.write(t.a, "at", "v", {.expires_at = std::chrono::system_clock::time_point::max()}));
  t.advance(years(150));
  CHECK(t.read(t.b, "k") == "v");
  CHECK(t.read(t.b, "at") == "v");
  CHECK(t.b.inspect("k").value().time_left == never);
}

TEST_CASE("a lifetime of zero or less stores nothing and removes the older value", "[expiry]") {
  BothWays t;
  const Options spent = GENERATE(Options{.expires_in = 0s}, Options{.expires_in = -5s, .jitter = 1h},
                                 Options{.expires_in = std::chrono::hours::min(), .race_condition_ttl = 1h},
                                 Options{.expires_at = std::chrono::system_clock::time_point()});
  t.write(t.a, "written", "old");
  CHECK_FALSE(t.write(t.a, "written", "new", spent).failed());
  CHECK(t.both_read("written", std::nullopt));

  t.write(t.a, "fetched", "old");
  CHECK(t.fetch(t.a, "fetched", spent, gives("new")) == "new");
  CHECK(t.both_read("fetched", std::nullopt));
  CHECK(no_effect(t.a.erase("fetched")));
}

TEST_CASE("expires_at is a moment, however long the block takes", "[expiry]") {
  BothWays t({.expires_in = 1h});
  t.fetch(t.a, "k", {.expires_at = t.clock->now() + 60s}, [&](Fill&) {
    t.advance(20s);
    return "v";
  });
  t.advance(40s - 1ms);
  CHECK(t.read(t.b, "k") == "v");
  t.advance(1ms);
  CHECK_FALSE(t.read(t.b, "k"));
}

TEST_CASE("expires_in counts from the end of the block", "[expiry]") {
  BothWays t;
  t.fetch(t.a, "k", {.expires_in = 60s}, [&](Fill&) {
    t.advance(3s);
    return "v";
  });
  CHECK(t.b.inspect("k").value().time_left == 60s);
}

TEST_CASE("options that make no sense throw, on a hit too, and change nothing", "[expiry]") {
  BothWays t;
  t.a.write("k", "old");
  CHECK(t.a.read("k") == "old");
  const std::vector<Options> wrong{{.expires_in = 1s, .expires_at = t.clock->now()},
                                   {.race_condition_ttl = -1s},
                                   {.stale_if_error = -1s},
                                   {.jitter = -1s},
                                   {.lock_ttl = 0s},
                                   {.wait_timeout = -1s},
                                   {.version = "1", .raw = true},
                                   {.tags = {"t"}, .raw = true},
                                   {.tags = {""}}};
  for (std::size_t i = 0; i < wrong.size(); ++i) {
    CAPTURE(i);
    CHECK_THROWS_AS(t.write(t.a, "k", "new", wrong[i]), std::invalid_argument);
    CHECK_THROWS_AS(t.fetch(t.a, "k", wrong[i], gives("new")), std::invalid_argument);
  }
  CHECK(t.a.read("k") == "old");
}

TEST_CASE("a call's options win over the store's defaults", "[expiry]") {
  BothWays t({.expires_in = 1min, .version = "1"});
  t.write(t.a, "default", "v");
  t.write(t.a, "longer", "v", {.expires_in = 1h});
  t.write(t.a, "never", "v", {.expires_in = never});
  t.write(t.a, "other", "v", {.version = "2"});
  CHECK(t.a.inspect("default").value().version == "1");
  CHECK_FALSE(t.read(t.a, "other"));
  CHECK_FALSE(t.a.read("other"));
  t.advance(1min);
  CHECK_FALSE(t.read(t.a, "default"));
  CHECK(t.read(t.a, "longer") == "v");
  t.advance(years(50));
  CHECK(t.read(t.a, "never") == "v");
}

TEST_CASE("a false flag overrides a true default", "[expiry]") {
  BothWays t({.force = true, .unless_exist = true});
  CHECK(t.write(t.a, "k", "one"));
  CHECK(no_effect(t.write(t.a, "k", "two")));
  CHECK(t.write(t.a, "k", "three", {.unless_exist = false}));
  CHECK(t.fetch(t.a, "k", {.force = false}, fails) == "three");
  CHECK(t.fetch(t.a, "k", {}, gives("four")) == "four");
  CHECK(t.a.fetch("k", 1h, gives("five")) == "five");
}

TEST_CASE("jitter spreads each entry's expiry within its bound", "[expiry]") {
  Fixture t;
  const Options options{.expires_in = 60s, .jitter = 10s};
  Texts keys;
  Fields pairs;
  for (int i = 0; i < 30; ++i) pairs[keys.emplace_back(key("k", i))] = "v";
  SECTION("write") {
    for (const std::string& name : keys) t.a.write(name, "v", options);
  }
  SECTION("write_multi") { t.a.write_multi(pairs, options); }
  SECTION("fetch_multi") {
    t.a.fetch_multi(keys, options, [](const Texts& missing) { return missing; });
  }
  std::set<Millis> lives;
  for (const std::string& name : keys) lives.insert(t.b.inspect(name).value().time_left);
  CHECK(lives.size() > 15);
  CHECK(*lives.begin() >= 60s);
  CHECK(*lives.rbegin() <= 70s);
}

TEST_CASE("touch gives a fresh value a new lifetime", "[expiry]") {
  Fixture t;
  CHECK(no_effect(t.a.touch("k", 1h)));
  CHECK_FALSE(t.a.exists("k"));
  t.a.write("k", "v", {.expires_in = 60s, .version = "1", .tags = {"t"}});
  CHECK(t.b.touch("k", days(40)));
  t.advance(days(40) - 1ms);
  CHECK(t.b.read("k", {.version = "1"}) == "v");
  SECTION("but not an expired one") {
    t.advance(1ms);
    CHECK(no_effect(t.b.touch("k", 1h)));
  }
  SECTION("of zero, which removes it") { CHECK(t.b.touch("k", 0s)); }
  SECTION("and leaves its tags in force") {
    CHECK(t.b.touch("k", never));
    t.b.invalidate_tag("t");
    CHECK(no_effect(t.b.touch("k", 1h)));
  }
  CHECK(t.both_read("k", std::nullopt));
}

TEST_CASE("expire ends freshness and keeps the value for the stale windows", "[expiry]") {
  BothWays t;
  CHECK(no_effect(t.a.expire("k")));
  t.write(t.a, "k", "old");
  CHECK(t.read(t.a, "k") == "old");
  CHECK(t.a.expire("k"));
  CHECK_FALSE(t.read(t.a, "k"));
  CHECK(t.fetch(t.b, "k", {.stale_if_error = 10s}, fails) == "old");
  HeldLoad load(t, t.a, "k", {.race_condition_ttl = 10s}, gives("new"));
  CHECK(t.fetch(t.b, "k", {.race_condition_ttl = 10s}, fails) == "old");
  CHECK(load.finish() == "new");
  CHECK(t.both_read("k", "new"));
}

TEST_CASE("expiring an expired entry does not lengthen its stale window", "[expiry]") {
  Fixture t;
  t.a.write("k", "old", {.expires_in = 60s, .stale_if_error = 10s});
  t.advance(69s);
  CHECK(no_effect(t.a.expire("k")));
  t.advance(1s);
  CHECK_THROWS_AS(t.a.fetch("k", {.stale_if_error = 10s}, fails), SourceDown);
}

TEST_CASE("inspect describes an entry", "[expiry]") {
  Fixture t;
  CHECK_FALSE(t.a.inspect("k"));
  t.a.write("k", std::string(5000, 'x'), {.expires_in = 60s, .version = "7", .tags = {"one", "two"}});
  t.advance(15s);
  const EntryInfo info = t.b.inspect("k").value();
  CHECK(info.time_left == 45s);
  CHECK(info.size == 5000);
  CHECK(info.version == "7");
  CHECK(std::multiset(info.tags.begin(), info.tags.end()) == std::multiset<std::string>{"one", "two"});
  CHECK_FALSE(info.loading);

  HeldLoad load(t, t.a, "cold", {}, gives("v"));
  CHECK(t.b.inspect("cold").value().loading);
  load.finish();
  CHECK_FALSE(t.b.inspect("cold").value().loading);
}

}  // namespace cachestore::contract
