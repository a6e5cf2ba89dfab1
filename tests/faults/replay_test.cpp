#include <fmt/format.h>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

struct Invalidator {
  std::string_view name;
  Outcome (*apply)(CacheStore&);
};

const std::vector<Invalidator> invalidators{
    {"erase", [](CacheStore& store) { return store.erase("k"); }},
    {"erase_multi", [](CacheStore& store) { return store.erase_multi({"other", "k"}).back(); }},
    {"write", [](CacheStore& store) { return store.write("k", "new"); }},
    {"write_multi", [](CacheStore& store) { return store.write_multi({{"other", "x"}, {"k", "new"}}).back(); }},
    {"expire", [](CacheStore& store) { return store.expire("k"); }},
    {"invalidate_tag", [](CacheStore& store) { return store.invalidate_tag("tag"); }},
    {"clear", [](CacheStore& store) { return store.clear(); }},
};

}  // namespace

TEST_CASE("an invalidation that met a cut link is replayed") {
  Stage stage(GENERATE(setups()));
  const Invalidator& invalidator = GENERATE(from_range(invalidators));
  CAPTURE(invalidator.name);
  stage.settle();
  REQUIRE(stage.store->write("k", "old", {.tags = {"tag"}}));
  REQUIRE(stage.store->read("k") == "old");

  stage.proxy.refuse();
  CHECK(invalidator.apply(*stage.store).failed());
  CHECK(stage.store->stats().backlog > 0);
  CHECK_FALSE(stage.store->read("k"));
  CHECK(stage.peer->read("k") == "old");
  stage.proxy.restore();

  SECTION("the store never reads the old value") {
    CHECK(eventually([&] {
      REQUIRE_FALSE(stage.store->read("k"));
      return stage.store->stats().backlog == 0;
    }));
    CHECK_FALSE(stage.store->read("k"));
  }
  SECTION("others lose it without a further call") {
    CHECK(eventually([&] { return !stage.peer->read("k"); }));
  }
}

TEST_CASE("a write that only fills a gap is not replayed") {
  Stage stage(GENERATE(setups()));
  stage.peer->write("k", "theirs");
  stage.proxy.refuse();
  CHECK(stage.store->write("k", "ours", {.unless_exist = true}).failed());
  CHECK(stage.store->stats().backlog == 0);
  stage.proxy.restore();
  stage.settle();
  CHECK(stage.store->read("k") == "theirs");
}

TEST_CASE("a backlog past its bound is reported, and replayed as one clear") {
  Stage stage(GENERATE(setups()));
  const auto long_key = [](int number) { return key(number, std::string(50'000, 'k')); };
  stage.peer->write(long_key(0), "old");
  stage.peer->write(long_key(299), "old");
  stage.server->set("foreign", "kept");

  stage.proxy.refuse();
  for (int i = 0; i < 300; ++i) stage.store->erase(long_key(i));
  CHECK(stage.events.count(Event::Kind::backlog) == 1);
  CHECK(stage.store->stats().backlog < 300);
  stage.proxy.restore();

  CHECK(eventually([&] { return stage.store->stats().backlog == 0; }));
  CHECK_FALSE(stage.peer->read(long_key(0)));
  CHECK_FALSE(stage.peer->read(long_key(299)));
  CHECK(stage.server->get("foreign") == "kept");
}

TEST_CASE("destroying a store makes a last try") {
  Stage stage(GENERATE(setups()));
  stage.peer->write("k", "old");
  stage.proxy.refuse();
  for (int i = 0; i < 5; ++i) CHECK(stage.store->erase("k").failed());
  stage.proxy.restore();
  stage.store = nullptr;
  CHECK_FALSE(stage.peer->read("k"));
  CHECK(stage.events.count(Event::Kind::backlog) == 0);
}

TEST_CASE("destroying a store whose server is silent ends, and reports what is left") {
  Stage stage(GENERATE(setups()), impatient);
  stage.proxy.hang();
  CHECK(stage.store->erase("k").failed());
  stage.store = nullptr;
  CHECK(stage.events.count(Event::Kind::backlog) == 1);
}

TEST_CASE("a ring member that is cut off affects only its own keys, and returns without old values") {
  Stage stage(GENERATE(setups(ServerKind::memcached, false)));
  const MemcachedServer healthy;
  const std::string url = fmt::format("memcached://{},{}?timeout=30s", stage.proxy.address(), healthy.address());
  const auto ring = open(url, stage.events.options());
  std::vector<std::string> keys;
  for (int i = 0; i < 100; ++i) REQUIRE(ring->write(keys.emplace_back(key("k", i)), "old"));
  const auto on_cut_member = stage.peer->read_multi(keys);

  stage.proxy.refuse();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    CHECK(ring->fetch(keys[i], returning("loaded")) == (on_cut_member[i] ? "loaded" : "old"));
    const Outcome written = ring->write(keys[i], "new");
    if (on_cut_member[i]) CHECK(written.failed());
    CHECK(ring->read(keys[i]) == (on_cut_member[i] ? std::nullopt : std::optional("new"s)));
  }
  CHECK(stage.events.count(Event::Kind::server_down) == 1);

  stage.proxy.restore();
  CHECK(eventually([&] { return ring->stats().backlog == 0; }));
  for (const auto& value : open(url)->read_multi(keys)) CHECK(value != "old");
}

}  // namespace cachestore::test
