#include "fixture.hpp"

namespace cachestore::contract {

TEST_CASE("a scope repeats its reads until it closes, on its own thread only", "[scopes]") {
  BothWays t;
  if (!t.can.shared) return;
  t.a.write("k", "old");
  {
    const auto scope = t.a.with_local_cache();
    CHECK(t.read(t.a, "k") == "old");
    t.b.write("k", "new");
    const auto elsewhere = [&] { return t.settles([&] { return t.read(t.a, "k") == "new"; }); };
    CHECK(std::async(std::launch::async, elsewhere).get());
    {
      const auto inner = t.a.with_local_cache();
    }
    if (!t.can.local_tier) {
      CHECK(t.read(t.a, "k") == "old");
      CHECK(t.fetch(t.a, "k", {}, fails) == "old");
    }
    CHECK(t.read(t.b, "k") == "new");
  }
  CHECK(t.read(t.a, "k") == "new");
}

TEST_CASE("a scope honours expiry, version, type and force", "[scopes]") {
  BothWays t;
  const auto scope = t.a.with_local_cache();
  CHECK_FALSE(t.read(t.a, "k"));
  CHECK(t.fetch(t.a, "k", {.expires_in = 60s, .version = "1"}, gives("one")) == "one");
  CHECK(t.read(t.a, "k") == "one");
  CHECK_FALSE(t.read(t.a, "k", {.version = "2"}));
  CHECK_FALSE(t.a.read<int>("k"));
  t.advance(60s);
  CHECK_FALSE(t.read(t.a, "k"));
  CHECK(t.fetch(t.a, "k", {}, gives("two")) == "two");
  CHECK(t.fetch(t.a, "k", {.force = true}, gives("three")) == "three");
  CHECK(t.read(t.a, "k") == "three");
}

TEST_CASE("a miss in a scope does not cause a second load", "[scopes]") {
  BothWays t;
  const auto scope = t.a.with_local_cache();
  CHECK_FALSE(t.read(t.a, "k"));
  t.b.write("k", "theirs");
  CHECK(t.fetch(t.a, "k", {}, fails) == "theirs");
}

TEST_CASE("a scope holds no counters or raw values, and update sees past it", "[scopes]") {
  Fixture t;
  t.b.increment("n");
  t.b.write("raw", "old", {.raw = true});
  t.b.write("k", 1);
  const auto scope = t.a.with_local_cache();
  CHECK(t.a.read_counter("n") == 1);
  CHECK(t.a.read("raw", {.raw = true}) == "old");
  CHECK(t.a.read<int>("k") == 1);
  t.b.increment("n");
  t.b.write("raw", "new", {.raw = true});
  t.b.write("k", 10);
  CHECK(t.a.read_counter("n") == 2);
  CHECK(t.settles([&] { return t.a.read("raw", {.raw = true}) == "new"; }));
  CHECK(t.a.update<int>("k", std::negate()));
  CHECK(t.a.read<int>("k") == -10);
}

TEST_CASE("a scope may outlive its store", "[scopes]") {
  Fixture t;
  auto store = t.open(t.name_space + "-brief");
  const auto scope = store->with_local_cache();
  store->write("k", "v");
  CHECK(store->read("k") == "v");
  store = t.open(t.name_space + "-next");
  CHECK_FALSE(store->read("k"));
}

}  // namespace cachestore::contract
