#include <limits>

#include "fixture.hpp"

namespace cachestore::contract {

TEST_CASE("counters are signed, and start from zero", "[counters]") {
  Fixture t;
  CHECK_FALSE(t.a.read_counter("n"));
  CHECK(t.a.decrement("n") == -1);
  CHECK(t.b.increment("n") == 0);
  CHECK(t.a.read_counter("n") == 0);
  CHECK(t.b.increment("n", 10) == 10);
  CHECK(t.a.read_counter("n") == 10);
  CHECK(t.a.increment("n", -25) == -15);
  CHECK(t.b.decrement("n", -5) == -10);
  CHECK(t.a.increment("n", {}) == -9);
  CHECK(t.a.increment("n", 0) == -9);
  CHECK(t.a.read<std::int64_t>("n") == -9);
  CHECK(t.a.exists("n"));
  CHECK(t.b.write_counter("n", 100));
  CHECK(t.a.read<std::int64_t>("n") == 100);
  CHECK(t.a.decrement("n", 1U) == 99);
  CHECK(t.b.erase("n"));
  CHECK(t.a.increment("n") == 1);
}

TEST_CASE("counters are exact to the ends of 64 bits, and refuse to pass them", "[counters]") {
  Fixture t;
  const Options options = GENERATE(Options{}, Options{.tags = {"t"}});
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  CHECK(t.a.increment("n", most - 1, options) == most - 1);
  CHECK(t.a.increment("n", options) == most);
  CHECK_THROWS_AS(t.a.increment("n", options), CounterError);
  CHECK_THROWS_AS(t.a.decrement("n", -1, options), CounterError);
  CHECK(t.b.read_counter("n", options) == most);
  CHECK(t.a.increment("n", least, options) == -1);
  CHECK(t.a.decrement("n", most, options) == least);
  CHECK_THROWS_AS(t.a.decrement("n", options), CounterError);
  CHECK(t.b.read_counter("n", options) == least);

  CHECK_THROWS_AS(t.a.decrement("absent", least, options), CounterError);
  CHECK_THROWS_AS(t.a.increment("absent", std::numeric_limits<std::uint64_t>::max(), options), CounterError);
  CHECK_FALSE(t.a.read_counter("absent", options));
}

TEST_CASE("a counter's life counts from its creation, exactly", "[counters]") {
  Fixture t({.race_condition_ttl = 1min, .stale_if_error = 1min, .jitter = 1h});
  const Options window{.expires_in = 60s};
  SECTION("by increment") { CHECK(t.a.increment("n", window) == 1); }
  SECTION("by write_counter") { CHECK(t.a.write_counter("n", 1, window)); }
  t.advance(60s - 1ms);
  CHECK(t.b.increment("n", window) == 2);
  CHECK(t.a.increment("n") == 3);
  t.advance(1ms);
  CHECK_FALSE(t.a.read_counter("n"));
  CHECK(t.b.increment("n", window) == 1);
  CHECK(t.a.inspect("n").value().time_left == 60s);
  CHECK(t.a.touch("n", 2min));
  t.advance(2min - 1ms);
  CHECK(t.b.increment("n") == 2);
  t.advance(1ms);
  CHECK(t.b.increment("n") == 1);
}

TEST_CASE("a value that is no counter throws, and is left alone", "[counters]") {
  Fixture t;
  t.a.write("text", "5");
  t.a.write("number", 5, 60s);
  for (const char* name : {"text", "number"}) {
    CHECK_THROWS_AS(t.a.increment(name), CounterError);
    CHECK_THROWS_AS(t.a.decrement(name), CounterError);
    CHECK_THROWS_AS(t.a.read_counter(name), CounterError);
  }
  CHECK(t.b.read("text") == "5");
  CHECK(t.b.read<int>("number") == 5);
  t.advance(60s);
  CHECK(t.a.increment("number") == 1);
  CHECK(t.a.write_counter("text", 7));
  CHECK(t.a.increment("text") == 8);
}

TEST_CASE("counters honour tags and version", "[counters]") {
  Fixture t;
  const Options options{.version = "1", .tags = {"t"}};
  CHECK(t.a.increment("n", 5, options) == 5);
  CHECK(t.b.increment("n") == 6);
  CHECK_FALSE(t.a.read_counter("n", {.version = "2"}));
  t.b.invalidate_tag("t");
  CHECK_FALSE(t.a.read_counter("n"));
  CHECK(t.a.increment("n", options) == 1);
  CHECK(t.a.increment("n", {.version = "2"}) == 1);
}

TEST_CASE("a counter made during a load is kept", "[counters]") {
  Fixture t;
  HeldLoad load(t, t.a, "n", {}, gives("v"));
  CHECK(t.b.increment("n") == 1);
  load.finish();
  CHECK(t.a.read_counter("n") == 1);
}

TEST_CASE("racing increments each get a number of their own", "[counters]") {
  Fixture t;
  const Options options = GENERATE(Options{}, Options{.tags = {"t"}});
  constexpr int total = 8 * 25;
  std::vector<std::atomic<int>> seen(total);
  in_parallel(8, [&](int thread) {
    for (int i = 0; i < 25; ++i) {
      ++seen.at(static_cast<std::size_t>((thread % 2 == 0 ? t.a : t.b).increment("n", options).value() - 1));
    }
  });
  CHECK(std::count(seen.begin(), seen.end(), 1) == total);
  CHECK(t.a.read_counter("n", options) == total);
}

TEST_CASE("update changes part of a record, and keeps its expiry, version and tags", "[update]") {
  Fixture t({.expires_in = 1h});
  const auto rename = [](Fields user) {
    user["name"] = "Ada";
    return user;
  };
  CHECK(no_effect(t.a.update<Fields>("user", rename)));
  CHECK_FALSE(t.a.exists("user"));
  t.a.write("user", Fields{{"name", "?"}, {"city", "London"}}, {.expires_in = 60s, .version = "1", .tags = {"t"}});
  t.advance(20s);
  CHECK(no_effect(t.b.update<Fields>("user", {.version = "2"}, rename)));
  CHECK(t.b.update<Fields>("user", rename));
  CHECK(t.b.read<Fields>("user", {.version = "1"}) == Fields{{"name", "Ada"}, {"city", "London"}});
  CHECK(t.b.inspect("user").value().time_left == 40s);
  SECTION("tag") { t.b.invalidate_tag("t"); }
  SECTION("expiry") { t.advance(40s); }
  CHECK(no_effect(t.b.update<Fields>("user", rename)));
  CHECK_FALSE(t.b.exists("user"));
}

TEST_CASE("update runs again on a value that changed under it", "[update]") {
  Fixture t;
  t.a.write("n", 1);
  std::vector<int> seen;
  const bool erased = GENERATE(false, true);
  const Outcome outcome = t.a.update<int>("n", [&](int n) {
    seen.push_back(n);
    if (n == 1) erased ? t.b.erase("n") : t.b.write("n", 10);
    return n + 1;
  });
  CHECK(static_cast<bool>(outcome) == !erased);
  CHECK(seen == (erased ? std::vector{1} : std::vector{1, 10}));
  CHECK(t.a.read<int>("n") == (erased ? std::nullopt : std::optional(11)));
}

TEST_CASE("an update that throws, or meets another type, changes nothing", "[update]") {
  Fixture t;
  t.a.write("n", 1);
  CHECK_THROWS_AS(t.a.update<int>("n", [](int) -> int { throw SourceDown(); }), SourceDown);
  CHECK_FALSE(t.a.update<std::string>("n", [](const std::string& text) { return text; }));
  CHECK(t.a.read<int>("n") == 1);
}

TEST_CASE("racing updates lose nothing", "[update]") {
  Fixture t;
  const Options options{.expires_in = 1h, .raw = GENERATE(false, true)};
  t.a.write("n", 0, options);
  std::atomic<int> applied = 0;
  in_parallel(8, [&](int thread) {
    for (int i = 0; i < 25; ++i) {
      if ((thread % 2 == 0 ? t.a : t.b).update<int>("n", options, [](int n) { return n + 1; })) ++applied;
    }
  });
  CHECK(applied == 200);
  CHECK(t.settles([&] { return t.a.read<int>("n", options) == 200; }));
}

}  // namespace cachestore::contract
