#include <map>
#include <set>
#include <unordered_map>

#include "fixture.hpp"

namespace cachestore::contract {
namespace {

using Reads = std::vector<std::optional<std::string>>;

/// A batch block that loads each key's name with a "!", and notes what it was asked for.
class Loader {
 public:
  Texts operator()(const Texts& keys) {
    const std::lock_guard lock(mutex_);
    calls.push_back(keys);
    Texts values;
    for (const std::string& name : keys) values.push_back(name + '!');
    return values;
  }

  std::vector<Texts> calls;

 private:
  std::mutex mutex_;
};

}  // namespace

TEST_CASE("fetch_multi loads the missing keys in one call, each once", "[batches]") {
  Fixture t;
  Loader load;
  t.a.write("b", "cached");
  t.a.write("d", "expired", 60s);
  t.advance(60s);
  const Texts expected{"c!", "cached", "a!", "c!", "d!", "cached"};
  CHECK(t.a.fetch_multi({"c", "b", "a", "c", "d", "b"}, load) == expected);
  CHECK(t.b.fetch_multi({"c", "b", "a", "c", "d", "b"}, load) == expected);
  CHECK(load.calls == std::vector<Texts>{{"c", "a", "d"}});
}

TEST_CASE("keys come from any range of strings", "[batches]") {
  Fixture t;
  t.a.write_multi({{"a", "1"}, {"b", "2"}});
  const Reads expected{"1", "2"};
  CHECK(t.a.read_multi({"a", "b"}) == expected);
  CHECK(t.a.read_multi(Texts{"a", "b"}) == expected);
  CHECK(t.a.read_multi(std::set<std::string>{"b", "a"}) == expected);
  CHECK(t.a.read_multi(std::array<std::string_view, 2>{"a", "b"}) == expected);
}

TEST_CASE("a batch block may return a map", "[batches]") {
  Fixture t;
  const auto numbers = [](const Texts&) { return std::map<std::string, int>{{"a", 1}, {"b", 2}, {"unasked", 3}}; };
  CHECK_THROWS_AS(t.a.fetch_multi({"a", "c"}, numbers), BatchError);
  CHECK_FALSE(t.a.inspect("a"));
  CHECK(t.a.fetch_multi({"b", "a"}, numbers) == std::vector{2, 1});
  CHECK_FALSE(t.a.exists("unasked"));

  const bool skip_nil = GENERATE(false, true);
  const auto found = t.a.fetch_multi({"x", "y"}, {.skip_nil = skip_nil}, [](const Texts&) {
    return std::unordered_map<std::string, std::optional<int>>{{"y", 2}};
  });
  CHECK(found == std::vector<std::optional<int>>{std::nullopt, 2});
  CHECK(t.b.exists("x") == !skip_nil);
  CHECK(t.b.read<int>("y") == 2);
}

TEST_CASE("a batch result of the wrong size throws, stores nothing and frees the keys", "[batches]") {
  Fixture t;
  const std::size_t size = GENERATE(0U, 1U, 3U);
  CHECK_THROWS_AS(t.a.fetch_multi({"a", "b"}, [&](const Texts&) { return Texts(size); }), BatchError);
  CHECK_FALSE(t.b.inspect("a"));
  CHECK_FALSE(t.b.inspect("b"));
}

TEST_CASE("stale_if_error covers a batch only if it covers each key, and never misuse", "[batches]") {
  Fixture t({.expires_in = 60s, .stale_if_error = 1min});
  t.a.write_multi({{"a", "1"}, {"b", "2"}});
  t.advance(60s);
  const auto down = [](const Texts&) -> Texts { throw SourceDown(); };
  CHECK(t.a.fetch_multi({"a", "b", "a"}, down) == Texts{"1", "2", "1"});
  CHECK_THROWS_AS(t.a.fetch_multi({"a", "cold"}, down), SourceDown);
  CHECK_THROWS_AS(t.a.fetch_multi({"a", "b"}, [](const Texts&) { return Texts(); }), BatchError);
}

TEST_CASE("empty batches do nothing", "[batches]") {
  Fixture t;
  Loader load;
  CHECK(t.a.fetch_multi(Texts(), load).empty());
  CHECK(load.calls.empty());
  CHECK(t.a.read_multi(Texts()).empty());
  CHECK(t.a.write_multi(Fields()).empty());
  CHECK(t.a.erase_multi(Texts()).empty());
}

TEST_CASE("a batch with an empty key changes nothing", "[batches]") {
  Fixture t;
  t.a.write("a", "old");
  CHECK_THROWS_AS(t.a.write_multi({{"a", "new"}, {"", "x"}}), std::invalid_argument);
  CHECK_THROWS_AS(t.a.erase_multi({"a", ""}), std::invalid_argument);
  CHECK(t.a.read("a") == "old");
}

TEST_CASE("each pair and key of a batch has its own outcome, in order", "[batches]") {
  Fixture t;
  t.a.write("taken", 0);
  const std::string too_long(max_key_size + 1, 'k');
  const auto written = t.a.write_multi<int>({{"a", 1}, {"taken", 2}, {too_long, 3}, {"a", 4}}, {.unless_exist = true});
  REQUIRE(written.size() == 4);
  CHECK(written[0]);
  CHECK(no_effect(written[1]));
  CHECK(written[2].failed());
  CHECK(no_effect(written[3]));
  CHECK(t.b.read_multi<int>({"a", "taken", "none", "a"}) == std::vector<std::optional<int>>{1, 0, std::nullopt, 1});

  t.a.write_multi(std::vector<std::pair<std::string, int>>{{"twice", 1}, {"twice", 2}});
  CHECK(t.a.read<int>("twice") == 2);

  const auto erased = t.a.erase_multi({"a", "none", "a"});
  REQUIRE(erased.size() == 3);
  CHECK(erased[0]);
  CHECK(no_effect(erased[1]));
  CHECK(no_effect(erased[2]));
}

TEST_CASE("a batch loads what it can claim before it waits for the rest", "[batches]") {
  Fixture t({.lock_ttl = patience});
  CacheStore& other = GENERATE(false, true) ? t.a : t.b;
  Loader load;
  const bool holder_stores = GENERATE(false, true);
  HeldLoad held(t, t.a, "b", {}, [&](Fill& fill) {
    if (!holder_stores) fill.skip();
    return "b!";
  });
  auto batch = std::async(std::launch::async, [&] { return other.fetch_multi({"c", "b", "d"}, load); });
  CHECK(eventually([&] { return t.a.exists("c") && t.a.exists("d"); }));
  CHECK(still_waits(batch));
  held.finish();
  CHECK(batch.get() == Texts{"c!", "b!", "d!"});
  CHECK(load.calls == (holder_stores ? std::vector<Texts>{{"c", "d"}} : std::vector<Texts>{{"c", "d"}, {"b"}}));
}

TEST_CASE("overlapping batches in any order load each key once", "[batches]") {
  Fixture t({.lock_ttl = patience});
  Loader load;
  constexpr int rounds = 15;
  std::atomic<int> wrong = 0;
  in_parallel(6, [&](int thread) {
    for (int round = 0; round < rounds; ++round) {
      Texts keys;
      for (const char letter : std::string(std::array{"abc", "cbd", "dbab"}[thread % 3])) {
        keys.push_back(key(round, letter));
      }
      if ((thread % 2 == 0 ? t.a : t.b).fetch_multi(keys, load) != Loader()(keys)) ++wrong;
    }
  });
  CHECK(wrong == 0);
  std::size_t loads = 0;
  for (const Texts& call : load.calls) loads += call.size();
  CHECK(loads == 4 * rounds);
}

TEST_CASE("a batch larger than any chunk keeps its order", "[batches]") {
  Fixture t;
  Texts keys;
  Fields odd;
  for (int i = 0; i < 9000; ++i) {
    keys.push_back(key("k", i));
    if (i % 2 == 1) odd[keys.back()] = keys.back() + '!';
  }
  const auto took_effect = [](const Outcome& outcome) { return static_cast<bool>(outcome); };
  CHECK(std::ranges::count_if(t.a.write_multi(odd), took_effect) == 4500);
  Loader load;
  const Texts expected = Loader()(keys);
  CHECK((t.b.fetch_multi(keys, {.tags = {"t"}}, load) == expected));
  CHECK(load.calls.size() == 1);
  CHECK((t.a.read_multi(keys) == Reads(expected.begin(), expected.end())));
  CHECK(std::ranges::count_if(t.a.erase_multi(keys), took_effect) == 9000);
}

}  // namespace cachestore::contract
