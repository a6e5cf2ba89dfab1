#include <future>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

const Links notices{.that_sent = "SUBSCRIBE"};

}  // namespace

TEST_CASE("a reply that is delayed past an erase does not enter the local tier") {
  const Setup setup = GENERATE(setups(std::nullopt, true));
  // Only Redis tells of another store's erase.
  const bool by_peer = GENERATE(false, true) && setup.is_redis();
  Stage stage(setup, "local_ttl=1h");
  stage.peer->write("slow", "old");
  stage.peer->write("marker", "old");
  stage.settle();
  stage.hold_locally("marker");

  stage.proxy.hold_replies({.that_sent = "slow", .only_open_now = true});
  auto late = std::async(std::launch::async, [&] { return stage.store->read("slow"); });
  REQUIRE(eventually([&] { return stage.proxy.held_replies() > 0; }));
  CHECK((by_peer ? stage.peer : stage.store)->erase("slow"));
  if (by_peer) {
    // Notices come in order, so the erase's has arrived once this one has.
    stage.peer->write("marker", "new");
    REQUIRE(eventually([&] { return stage.store->read("marker") == "new"; }));
  }
  stage.proxy.restore();
  CHECK(late.get().value_or("old") == "old");
  CHECK_FALSE(stage.store->read("slow"));
}

TEST_CASE("a change made while notices are lost is not hidden afterwards") {
  Stage stage(GENERATE(setups(ServerKind::redis, true)));
  stage.peer->write("k", "old");
  stage.hold_locally("k");
  const std::size_t lapses = stage.events.count(Event::Kind::local_tier_off);

  stage.proxy.hang(notices);
  stage.peer->write("k", "new");
  stage.proxy.cut(notices);
  REQUIRE(eventually([&] { return stage.events.count(Event::Kind::local_tier_off) > lapses; }));
  CHECK(stage.store->read("k") == "new");

  stage.proxy.restore();
  stage.hold_locally("k");
  CHECK(stage.store->read("k") == "new");
  stage.peer->write("k", "newer");
  CHECK(eventually([&] { return stage.store->read("k") == "newer"; }));
}

TEST_CASE("a link for notices that goes silent is noticed") {
  Stage stage(GENERATE(setups(ServerKind::redis, true)), impatient);
  stage.peer->write("k", "old");
  stage.hold_locally("k");
  stage.proxy.hang(notices);
  stage.peer->write("k", "new");
  CHECK(eventually([&] { return stage.store->read("k") == "new"; }));
}

TEST_CASE("a store reads its own changes while notices are delayed") {
  Stage stage(GENERATE(setups(std::nullopt, true)), "local_ttl=1h");
  CacheStore& store = *stage.store;
  stage.peer->write("k", "old", {.tags = {"tag"}});
  stage.hold_locally("k");
  stage.proxy.hold_replies(notices);

  std::optional<std::string> expected;
  SECTION("write") { CHECK(store.write("k", expected.emplace("new"))); }
  SECTION("update") {
    CHECK(store.update<std::string>("k", [&](const std::string&) { return expected.emplace("new"); }));
  }
  SECTION("erase") { CHECK(store.erase("k")); }
  SECTION("expire") { CHECK(store.expire("k")); }
  SECTION("invalidate_tag") { CHECK(store.invalidate_tag("tag")); }
  SECTION("clear") { CHECK(store.clear()); }
  CHECK(store.read("k") == expected);
}

TEST_CASE("a restart of the server does not leave its values in the local tier") {
  Stage stage(GENERATE(setups(std::nullopt, true)));
  stage.peer->write("k", "old");
  stage.hold_locally("k");
  stage.server->restart();
  CHECK(eventually([&] { return !stage.store->read("k"); }));
}

}  // namespace cachestore::test
