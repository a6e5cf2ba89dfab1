#include "fixture.hpp"

namespace cachestore::contract {

using namespace std::string_literals;

TEST_CASE("a value is written, read, replaced and erased", "[keys]") {
  BothWays t;
  CHECK(t.a.ping());
  CHECK_FALSE(t.read(t.a, "k"));
  CHECK_FALSE(t.a.exists("k"));
  CHECK(t.write(t.a, "k", "one"));
  CHECK(t.read(t.a, "k") == "one");
  CHECK(t.read(t.b, "k") == "one");
  CHECK(t.b.exists("k"));

  CHECK(t.write(t.a, "k", "two"));
  CHECK(t.read(t.a, "k") == "two");
  CHECK(t.both_read("k", "two"));

  CHECK(t.erase(t.b, "k"));
  CHECK_FALSE(t.read(t.b, "k"));
  CHECK(t.both_read("k", std::nullopt));
  CHECK(no_effect(t.erase(t.a, "k")));
  CHECK(t.a.stats().errors == 0);
}

TEST_CASE("a store always reads its own writes", "[keys]") {
  Fixture t;
  for (int round = 0; round < 100; ++round) {
    t.a.write("k", round);
    REQUIRE(t.a.read<int>("k") == round);
    REQUIRE(t.a.read<int>("k") == round);
  }
}

TEST_CASE("unless_exist writes only where no fresh value is", "[keys]") {
  BothWays t;
  const Options once{.expires_in = 60s, .race_condition_ttl = 10s, .unless_exist = true};
  CHECK(t.write(t.a, "k", "first", once));
  CHECK(no_effect(t.write(t.b, "k", "second", once)));
  CHECK(t.both_read("k", "first"));
  t.advance(60s);
  CHECK(t.write(t.b, "k", "third", once));
  CHECK(t.both_read("k", "third"));

  t.a.write("tagged", "old", {.tags = {"t"}});
  t.a.invalidate_tag("t");
  CHECK(t.write(t.a, "tagged", "new", once));
}

TEST_CASE("one of many racing unless_exist writes wins", "[keys]") {
  BothWays t;
  const bool expired = GENERATE(false, true);
  if (expired) t.a.write("lock", "old", 60s);
  t.advance(60s);
  std::atomic<int> winners = 0;
  std::atomic<int> winner = -1;
  in_parallel(12, [&](int thread) {
    if (!t.write(thread % 2 == 0 ? t.a : t.b, "lock", std::to_string(thread), {.unless_exist = true})) return;
    ++winners;
    winner = thread;
  });
  CHECK(winners == 1);
  CHECK(t.both_read("lock", std::to_string(winner)));
}

TEST_CASE("any bytes make a key, and different keys never meet", "[keys]") {
  BothWays t;
  const std::string stem(300, 'k');
  const Texts keys{"a",
                   "A",
                   "a b",
                   "a%20b",
                   "a\r\nb",
                   "a\r\nflush_all\r\n",
                   "a\0b"s,
                   "a\0c"s,
                   "a\0"s,
                   "\0"s,
                   "%",
                   "%25",
                   "{a}",
                   "{a}b",
                   "{}",
                   "日本語",
                   "\xFF",
                   "\xFF\xFF",
                   " ",
                   ":",
                   "a:",
                   ":a",
                   "*",
                   "\\",
                   stem,
                   stem + "1",
                   stem + "2",
                   noise(5000),
                   std::string(max_key_size, 'k')};
  for (std::size_t i = 0; i < keys.size(); ++i) CHECK(t.write(t.a, keys[i], std::to_string(i)));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    CAPTURE(i);
    CHECK(t.read(t.b, keys[i]) == std::to_string(i));
    CHECK(t.erase(t.b, keys[i]));
    CHECK(t.fetch(t.b, keys[i], {}, gives("loaded")) == "loaded");
    CHECK(t.read(t.b, keys[i]) == "loaded");
  }
}

TEST_CASE("keys of every length around a server's limit stay apart", "[keys]") {
  Fixture t;
  Texts keys;
  for (std::size_t size = 200; size < 260; ++size) keys.emplace_back(size, 'k');
  for (std::size_t size = 65; size < 90; ++size) keys.emplace_back(size, ' ');
  CHECK(t.a.fetch_multi(keys, [](const Texts& missing) { return missing; }) == keys);
  CHECK(t.b.fetch_multi(keys, [](const Texts& missing) { return Texts(missing.size()); }) == keys);
}

TEST_CASE("a key past the limit is refused and never stored", "[keys]") {
  BothWays t;
  const std::string key(max_key_size + 1, 'k');
  const Outcome outcome = t.write(t.a, key, "v");
  CHECK(outcome.failed());
  CHECK(outcome.error().size() < 500);
  CHECK(t.fetch(t.a, key, {}, gives("one")) == "one");
  CHECK(t.fetch(t.a, key, {}, gives("two")) == "two");
  CHECK_FALSE(t.read(t.a, key));
}

TEST_CASE("an empty key is misuse in every call", "[keys]") {
  BothWays t;
  CHECK_THROWS_AS(t.fetch(t.a, "", {}, gives("v")), std::invalid_argument);
  CHECK_THROWS_AS(t.read(t.a, ""), std::invalid_argument);
  CHECK_THROWS_AS(t.write(t.a, "", "v"), std::invalid_argument);
  CHECK_THROWS_AS(t.erase(t.a, ""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.exists(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.inspect(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.expire(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.touch("", 1s), std::invalid_argument);
  CHECK_THROWS_AS(t.a.increment(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.read_counter(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.write_counter("", 1), std::invalid_argument);
  CHECK_THROWS_AS(t.a.update<int>("", std::negate()), std::invalid_argument);
  CHECK_THROWS_AS(t.a.invalidate_tag(""), std::invalid_argument);
  CHECK_THROWS_AS(t.a.invalidating({""}), std::invalid_argument);
}

TEST_CASE("a version must match when the call has one", "[keys]") {
  BothWays t;
  t.write(t.a, "k", "one", {.version = "1"});
  CHECK(t.read(t.b, "k", {.version = "1"}) == "one");
  CHECK(t.read(t.b, "k") == "one");
  CHECK_FALSE(t.read(t.b, "k", {.version = "2"}));
  CHECK_FALSE(t.read(t.b, "k", {.version = ""}));
  CHECK_FALSE(t.b.exists("k", {.version = "2"}));
  CHECK(t.fetch(t.b, "k", {.version = "2"}, gives("two")) == "two");
  CHECK(t.fetch(t.b, "k", {.version = "2"}, fails) == "two");
  CHECK_FALSE(t.read(t.b, "k", {.version = "1"}));

  t.write(t.a, "plain", "v");
  CHECK_FALSE(t.read(t.a, "plain", {.version = "1"}));
  CHECK_FALSE(t.read(t.a, "plain", {.version = ""}));
}

TEST_CASE("another client finds a key under its namespace, and its delete invalidates it", "[keys]") {
  BothWays t;
  if (!t.can.shared) return;
  CHECK(t.fetch(t.a, "user:42", {}, gives("old")) == "old");
  CHECK(t.both_read("user:42", "old"));
  CHECK(rig().peek(t.name_space + ":user:42"));
  rig().remove(t.name_space + ":user:42");
  CHECK(t.both_read("user:42", std::nullopt));

  CHECK(t.fetch(t.a, "user:42", {}, [&](Fill&) {
    rig().remove(t.name_space + ":user:42");
    return "outdated";
  }) == "outdated");
  CHECK(t.both_read("user:42", std::nullopt));
}

TEST_CASE("clear removes its own namespace and no other", "[keys]") {
  Fixture t;
  if (!t.can.shared) return;
  const Texts names{"a", "ab", "a*", "a[b]", "a?", "a\\", "a b", "a{b}", std::string(300, 'a')};
  std::vector<std::unique_ptr<CacheStore>> stores;
  for (const std::string& name : names) {
    stores.push_back(t.open(t.name_space + name));
    stores.back()->write("k", name);
  }
  rig().plant(t.name_space + "a-foreign", "theirs");
  for (std::size_t cleared = 0; cleared < names.size(); ++cleared) {
    CAPTURE(names[cleared]);
    CHECK(stores[cleared]->clear());
    for (std::size_t i = 0; i < names.size(); ++i) {
      CHECK(stores[i]->read("k") == (i <= cleared ? std::nullopt : std::optional(names[i])));
    }
  }
  CHECK(rig().peek(t.name_space + "a-foreign") == "theirs");
}

TEST_CASE("namespace a:b lies inside a", "[keys]") {
  Fixture t;
  if (!t.can.shared) return;
  const auto inner = t.open(t.name_space + ":inner");
  t.a.write("outer", "v");
  inner->write("k", "v");
  CHECK(t.a.read("inner:k") == "v");
  CHECK(inner->clear());
  CHECK_FALSE(inner->read("k"));
  CHECK(t.both_read("inner:k", std::nullopt));
  CHECK(t.both_read("outer", "v"));

  inner->write("k", "v");
  CHECK(t.a.clear());
  CHECK(t.settles([&] { return !inner->read("k"); }));
}

TEST_CASE("an empty namespace gives bare keys, and cannot be swept", "[keys]") {
  Fixture t;
  if (!t.can.shared) return;
  const auto bare = t.open("");
  CHECK(bare->write(t.name_space, "v", {.tags = {t.name_space}}));
  CHECK(rig().peek(t.name_space));
  CHECK_THROWS_AS(bare->clear(), ConfigError);
  if (t.can.lists_keys) CHECK_THROWS_AS(bare->erase_matched("*"), ConfigError);
  CHECK(bare->read(t.name_space) == "v");
  CHECK(bare->invalidate_tag(t.name_space));
  CHECK_FALSE(bare->read(t.name_space));
}

}  // namespace cachestore::contract
