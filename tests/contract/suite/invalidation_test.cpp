// Promise 2: once an invalidation is confirmed, no later call gets a value whose block began before it.

#include "fixture.hpp"

namespace cachestore::contract {
namespace {

/// A way to outdate key "k", which has tag "t".
struct Change {
  std::string name;
  std::function<void(CacheStore&)> apply;
  std::optional<std::string> leaves{};
};

Change each_change() {
  std::vector<Change> changes{
      {"erase", [](CacheStore& store) { store.erase("k"); }},
      {"erase_multi", [](CacheStore& store) { store.erase_multi({"j", "k"}); }},
      {"write", [](CacheStore& store) { store.write("k", "new", {.tags = {"t"}}); }, "new"},
      {"write_multi", [](CacheStore& store) { store.write_multi({{"k", "new"}}, {.tags = {"t"}}); }, "new"},
      {"write for no time", [](CacheStore& store) { store.write("k", "new", 0s); }},
      {"expire", [](CacheStore& store) { store.expire("k"); }},
      {"invalidate_tag", [](CacheStore& store) { store.invalidate_tag("t"); }},
      {"invalidating", [](CacheStore& store) { store.invalidating({"k"}).finish(); }},
      {"clear", [](CacheStore& store) { store.clear(); }}};
  if (rig().abilities().lists_keys) {
    changes.push_back({"erase_matched", [](CacheStore& store) { store.erase_matched("k*"); }});
  }
  return GENERATE_COPY(from_range(changes));
}

}  // namespace

TEST_CASE("a change during a load is not undone", "[invalidation]") {
  BothWays t({.tags = {"t"}});
  const Change change = each_change();
  const bool regenerating = GENERATE(false, true);
  CAPTURE(change.name, regenerating);
  if (regenerating) t.a.write("k", "expired", 60s);
  t.advance(60s);
  CHECK(t.fetch(t.a, "k", {.race_condition_ttl = 10s}, [&](Fill&) {
    change.apply(t.b);
    return "old";
  }) == "old");
  CHECK(t.read(t.b, "k") == change.leaves);
  CHECK(t.both_read("k", change.leaves));
}

TEST_CASE("a fetch begun after a change does not get the value of a load begun before", "[invalidation]") {
  BothWays t({.tags = {"t"}});
  const Change change = each_change();
  CAPTURE(change.name);
  HeldLoad load(t, t.a, "k", {}, gives("old"));
  change.apply(t.b);
  auto near = fetch_later(t, t.a, "k", {}, gives("new"));
  still_waits(near);
  auto far = fetch_later(t, t.b, "k", {}, gives("new"));
  CHECK(load.finish() == "old");
  CHECK(near.get() == "new");
  CHECK(far.get() == "new");
  CHECK(t.both_read("k", "new"));
}

TEST_CASE("a change reaches its own store and open scopes at once, and others in good time", "[invalidation]") {
  BothWays t;
  const Change change = each_change();
  CAPTURE(change.name);
  t.write(t.a, "k", "old", {.tags = {"t"}});
  CHECK(t.both_read("k", "old"));
  const auto scope = t.a.with_local_cache();
  CHECK(t.read(t.a, "k") == "old");
  std::async(std::launch::async, [&] { change.apply(t.a); }).get();
  CHECK(t.read(t.a, "k") == change.leaves);
  CHECK(t.both_read("k", change.leaves));
}

TEST_CASE("a change that finds nothing to do still stops a load from being stored", "[invalidation]") {
  BothWays t;
  HeldLoad load(t, t.a, "k", {}, gives("old"));
  SECTION("touch") { CHECK(no_effect(t.b.touch("k", 1h))); }
  SECTION("update") { CHECK(no_effect(t.b.update<int>("k", std::negate()))); }
  SECTION("expire") { CHECK(no_effect(t.b.expire("k"))); }
  CHECK(load.finish() == "old");
  CHECK(t.both_read("k", std::nullopt));
}

TEST_CASE("a forced load does not undo a change either", "[invalidation]") {
  BothWays t;
  t.a.write("k", "first");
  HeldLoad load(t, t.a, "k", {.force = true}, gives("old"));
  CHECK(t.b.update<std::string>("k", [](const std::string&) { return "updated"; }));
  CHECK(load.finish() == "old");
  CHECK(t.both_read("k", "updated"));
}

TEST_CASE("under racing loads, a fetch never gets a row older than the last erase", "[invalidation]") {
  BothWays t;
  std::atomic<int> row = 0;
  std::atomic<int> erased_at = 0;
  std::atomic<int> outdated = 0;
  constexpr int rounds = 60;
  in_parallel(5, [&](int thread) {
    for (int round = 1; round <= rounds; ++round) {
      if (thread == 0) {
        row = round;
        if (!(round % 2 == 0 ? t.a.erase("k") : t.a.invalidate_tag("t")).failed()) erased_at = round;
      }
      const int floor = erased_at;
      CacheStore& store = thread % 2 == 0 || t.can.local_tier ? t.a : t.b;
      if (std::stoi(t.fetch(store, "k", {.tags = {"t"}}, [&](Fill&) { return std::to_string(row); })) < floor) {
        ++outdated;
      }
    }
  });
  CHECK(erased_at == rounds);
  CHECK(outdated == 0);
}

TEST_CASE("a tag invalidates its entries and no others", "[invalidation]") {
  BothWays t;
  CHECK(t.a.invalidate_tag("unused"));
  t.write(t.a, "both", "v", {.tags = {"a", "b"}});
  t.fetch(t.a, "first", {.tags = {"a", "a"}}, gives("v"));
  t.write(t.a, "second", "v", {.tags = {"b"}});
  t.write(t.a, "a", "named like a tag");
  CHECK(t.both_read("both", "v"));
  CHECK(t.b.invalidate_tag("a"));
  CHECK_FALSE(t.b.exists("both"));
  CHECK_FALSE(t.b.inspect("both"));
  CHECK(t.both_read("first", std::nullopt));
  CHECK(t.both_read("both", std::nullopt, {.tags = {"b"}}));
  CHECK(t.both_read("second", "v"));
  CHECK(t.both_read("a", "named like a tag"));

  // The tag's next use does not revive what it held before.
  t.write(t.b, "later", "v", {.tags = {"a"}});
  CHECK(t.both_read("later", "v"));
  CHECK(t.both_read("first", std::nullopt));
}

TEST_CASE("any bytes make a tag", "[invalidation]") {
  Fixture t;
  const Texts tags{"a b", "a%20b", "a\r\n", std::string("a\0", 2), "a", "{a}", "*", noise(400), noise(401)};
  for (const std::string& tag : tags) t.a.write(tag, "v", {.tags = {tag}});
  for (const std::string& tag : tags) {
    CHECK(t.a.read(tag) == "v");
    CHECK(t.a.invalidate_tag(tag));
    CHECK_FALSE(t.a.read(tag));
  }
}

TEST_CASE("a call's tags add to the store's, and are replaced with the value", "[invalidation]") {
  BothWays t({.tags = {"store"}});
  t.write(t.a, "k", "v", {.tags = {"call"}});
  SECTION("the store's") { t.a.invalidate_tag("store"); }
  SECTION("the call's") { t.a.invalidate_tag("call"); }
  CHECK_FALSE(t.read(t.a, "k"));
  t.write(t.a, "k", "v");
  t.a.invalidate_tag("call");
  CHECK(t.read(t.a, "k") == "v");
}

TEST_CASE("a tag lasts as long as its longest entry", "[invalidation]") {
  BothWays t;
  t.write(t.a, "short", "v", {.expires_in = 1min, .tags = {"t"}});
  t.write(t.a, "long", "v", {.tags = {"t"}});
  t.write(t.b, "short", "v", {.expires_in = 1min, .tags = {"t"}});
  t.advance(std::chrono::years(5));
  CHECK(t.both_read("long", "v"));
}

TEST_CASE("tags belong to their namespace", "[invalidation]") {
  Fixture t;
  const auto other = t.open(t.name_space + "-other");
  t.a.write("k", "v", {.tags = {"t"}});
  other->invalidate_tag("t");
  CHECK(t.both_read("k", "v"));
}

TEST_CASE("clear removes every sort of entry, and the store works on", "[invalidation]") {
  Fixture t;
  CHECK(t.a.clear());
  Fields pairs;
  Texts keys;
  for (int i = 0; i < 1500; ++i) pairs[keys.emplace_back(key("k", i))] = "v";
  t.a.write_multi(pairs);
  t.a.write(std::string(400, 'k'), "v", {.tags = {"t"}});
  t.a.write("raw", "v", {.raw = true});
  t.a.increment("count", 5);
  CHECK(t.b.clear());
  CHECK(std::ranges::count(t.b.read_multi(keys), std::optional<std::string>()) == 1500);
  CHECK_FALSE(t.b.read(std::string(400, 'k')));
  CHECK_FALSE(t.b.read("raw", {.raw = true}));
  CHECK_FALSE(t.b.read_counter("count"));
  CHECK(t.a.increment("count") == 1);
  CHECK(t.a.write("k:1", "again", {.unless_exist = true}));
  CHECK(t.both_read("k:1", "again"));
}

TEST_CASE("erase_matched erases the keys that match, or names tags as the way", "[invalidation]") {
  Fixture t;
  if (!t.can.lists_keys) {
    REQUIRE_THROWS_AS(t.a.erase_matched("*"), Unsupported);
    try {
      t.a.erase_matched("*");
    } catch (const Unsupported& error) {
      CHECK(std::string(error.what()).find("tag") != std::string::npos);
    }
    return;
  }
  const Texts keys{"user:1", "user:2", "user:10", "users", "a*", "ab", "a b", "x/user:1"};
  const auto [glob, gone] = GENERATE_COPY(table<std::string, Texts>({{"user:*", {"user:1", "user:2", "user:10"}},
                                                                     {"user:?", {"user:1", "user:2"}},
                                                                     {"user:[2-9]", {"user:2"}},
                                                                     {"*:1", {"user:1", "x/user:1"}},
                                                                     {"a\\*", {"a*"}},
                                                                     {"a?b", {"a b"}},
                                                                     {"user", {}},
                                                                     {"*", keys}}));
  CAPTURE(glob);
  for (const std::string& name : keys) t.a.write(name, "v", {.tags = {"t"}});
  t.a.read_multi(keys);
  const Outcome outcome = t.a.erase_matched(glob);
  CHECK_FALSE(outcome.failed());
  CHECK(static_cast<bool>(outcome) == !gone.empty());
  Texts missing;
  std::ranges::copy_if(keys, std::back_inserter(missing), [&](const std::string& name) { return !t.a.read(name); });
  CHECK(missing == gone);
}

TEST_CASE("erase_matched never touches the library's own records", "[invalidation]") {
  Fixture t;
  if (!t.can.lists_keys) return;
  t.a.write("k", "v", {.tags = {"some tag"}});
  CHECK(no_effect(t.a.erase_matched("??*")));
  CHECK(t.both_read("k", "v"));
}

TEST_CASE("invalidating acts when its scope is left, in any way", "[invalidation]") {
  Fixture t;
  t.a.write("user:42", "v");
  t.a.write("list", "v", {.tags = {"users"}});
  const bool throws = GENERATE(false, true);
  try {
    const auto guard = t.a.invalidating({"user:42"}, {"users"});
    CHECK(t.a.exists("user:42"));
    if (throws) throw SourceDown();
  } catch (const SourceDown&) {
    CHECK(throws);
  }
  CHECK_FALSE(t.a.exists("user:42"));
  CHECK_FALSE(t.a.exists("list"));
}

TEST_CASE("an invalidation that is moved or finished acts once", "[invalidation]") {
  Fixture t;
  t.a.write("k", "old");
  {
    auto first = t.a.invalidating({"k"});
    auto second = std::move(first);
    CHECK(second.finish());
    CHECK_FALSE(t.a.exists("k"));
    t.a.write("k", "new");
  }
  CHECK(t.a.read("k") == "new");
}

TEST_CASE("write_through stores after saving, and erases if it is crossed or fails", "[invalidation]") {
  Fixture t;
  t.a.write("k", "old");
  SECTION("alone") {
    CHECK(t.a.write_through("k", "new", {}, [&] { CHECK(t.b.read("k") != "new"); }));
    CHECK(t.both_read("k", "new"));
    return;
  }
  SECTION("crossed") {
    t.a.write_through("k", "outer", {}, [&] { t.b.write_through("k", "inner", {}, [] {}); });
  }
  SECTION("failing") {
    CHECK_THROWS_AS(t.a.write_through("k", "new", {}, [] { throw SourceDown(); }), SourceDown);
  }
  CHECK(t.both_read("k", std::nullopt));
}

}  // namespace cachestore::contract
