#include "fixture.hpp"

namespace cachestore::contract {
namespace {

const Options raw{.raw = true};

template <class T>
bool is_stored_as(Fixture& t, const T& value, const std::string& bytes) {
  return t.a.write("k", value, raw) && t.a.read<T>("k", raw) == std::optional<T>(std::in_place, value) &&
         t.a.read("k", raw) == bytes && (!t.can.shared || rig().peek(t.server_key("k")) == bytes);
}

}  // namespace

TEST_CASE("a raw key holds just the value", "[raw]") {
  Fixture t;
  CHECK(is_stored_as(t, std::string(), ""));
  CHECK(is_stored_as(t, noise(50), noise(50)));
  CHECK(is_stored_as(t, std::string(5000, 'x'), std::string(5000, 'x')));
  CHECK(is_stored_as(t, -42, "-42"));
  CHECK(is_stored_as(t, 19.99, "19.99"));
  CHECK(is_stored_as(t, std::optional<int>(), "null"));
  CHECK(is_stored_as(t, std::optional(7), "7"));
  CHECK(is_stored_as(t, Texts{"a", "\"b\""}, R"(["a","\"b\""])"));
  CHECK(is_stored_as(t, Fields{{"name", "Ada"}}, R"({"name":"Ada"})"));
}

TEST_CASE("another client's value is read raw, if it is of the type", "[raw]") {
  BothWays t;
  if (!t.can.shared) return;
  rig().plant(t.server_key("k"), "300");
  CHECK(t.fetch(t.a, "k", raw, fails) == "300");
  CHECK(t.a.read<int>("k", raw) == 300);
  CHECK(t.a.exists("k", raw));
  CHECK(t.a.inspect("k", raw).value().size == 3);
  CHECK_FALSE(t.a.read<std::uint8_t>("k", raw));
  rig().plant(t.server_key("k"), "text");
  CHECK(t.both_read("k", "text", raw));
  CHECK(t.a.fetch("k", raw, [] { return 5; }) == 5);
  CHECK(rig().peek(t.server_key("k")) == "5");
}

TEST_CASE("a raw key never holds a lease", "[raw]") {
  BothWays t;
  HeldLoad load(t, t.a, "k", raw, gives("v"));
  CHECK_FALSE(t.read(t.b, "k", raw));
  if (t.can.shared) CHECK_FALSE(rig().peek(t.server_key("k")));
  auto waiter = fetch_later(t, t.b, "k", raw, fails);
  load.finish();
  CHECK(waiter.get() == "v");
}

TEST_CASE("a change during a raw load is not undone", "[raw]") {
  BothWays t;
  HeldLoad load(t, t.a, "k", raw, gives("old"));
  std::optional<std::string> left;
  SECTION("erase") { t.erase(t.b, "k"); }
  SECTION("raw erase") { t.erase(t.b, "k", raw); }
  SECTION("invalidating") { t.b.invalidating({"k"}).finish(); }
  SECTION("clear") { t.b.clear(); }
  SECTION("erase_matched") { t.can.lists_keys ? t.b.erase_matched("k*") : t.b.erase("k"); }
  SECTION("write") { t.write(t.b, "k", *(left = "new"), raw); }
  CHECK(load.finish() == "old");
  CHECK(t.both_read("k", left, raw));
}

TEST_CASE("a raw read never shows an entry's header", "[raw]") {
  BothWays t;
  t.a.write("k", "entry");
  CHECK(t.read(t.a, "k", raw).value_or("entry") == "entry");
  HeldLoad load(t, t.a, "loading", {}, gives("v"));
  CHECK_FALSE(t.read(t.b, "loading", raw));
}

TEST_CASE("the other calls work on raw keys", "[raw]") {
  BothWays t;
  const Options once{.unless_exist = true, .raw = true};
  const auto shout = [](const std::string& text) { return text + '!'; };
  CHECK(t.write(t.a, "k", "one", once));
  CHECK(no_effect(t.write(t.b, "k", "two", once)));
  CHECK(t.fetch(t.a, "k", {.force = true, .raw = true}, gives("three")) == "three");
  CHECK_THROWS_AS(t.a.update<std::string>("k", raw, shout), std::invalid_argument);
  CHECK(t.a.update<std::string>("k", {.expires_in = 1h, .raw = true}, shout));
  CHECK(t.a.touch("k", 2h, raw));
  CHECK(t.both_read("k", "three!", raw));
  SECTION("erase") { CHECK(t.erase(t.a, "k")); }
  SECTION("expire") { CHECK(t.a.expire("k", raw)); }
  SECTION("no lifetime") { t.write(t.a, "k", "v", {.expires_in = 0s, .raw = true}); }
  CHECK(t.both_read("k", std::nullopt, raw));
}

TEST_CASE("a store's default version and tags do not apply to raw calls", "[raw]") {
  BothWays t({.version = "1", .tags = {"t"}});
  CHECK(t.write(t.a, "k", "v", raw));
  t.a.invalidate_tag("t");
  CHECK(t.read(t.a, "k", raw) == "v");
}

}  // namespace cachestore::contract
