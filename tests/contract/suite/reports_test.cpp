#include "fixture.hpp"

namespace cachestore::contract {

TEST_CASE("stats count each key that is looked up, once", "[reports]") {
  Fixture t;
  const Stats before = t.a.stats();
  const auto echo = [](const Texts& missing) { return missing; };
  t.a.read("a");
  t.a.fetch("a", 60s, gives("v"));
  t.a.fetch("a", fails);
  t.a.read("a");
  t.a.fetch_multi({"a", "b", "c"}, echo);
  t.a.read_multi({"b", "none"});
  t.advance(60s);
  HeldLoad load(t, t.a, "a", {.race_condition_ttl = 10s}, gives("new"));
  t.a.fetch("a", 60s, 10s, fails);
  load.finish();
  const Stats after = t.a.stats();
  CHECK(after.hits - before.hits == 4);
  CHECK(after.misses - before.misses == 6);
  CHECK(after.stale_hits == 1);
  CHECK(after.loads == 4);
  CHECK(after.errors == 0);
}

TEST_CASE("a listener may throw, or use the store", "[reports]") {
  Fixture t;
  std::unique_ptr<CacheStore> store;
  int heard = 0;
  const auto listener = [&](const Event& event) {
    if (event.kind != Event::Kind::bad_entry) return;
    ++heard;
    store->read<int>(event.key);
    throw SourceDown();
  };
  store = rig().open(t.name_space, {.on_event = listener});
  store->write("k", "text");
  CHECK(store->fetch("k", [] { return 5; }) == 5);
  CHECK(heard == 1);
  CHECK(store->read<int>("k") == 5);
  CHECK(store->stats().errors > 0);
}

TEST_CASE("on_operation hears of each call once", "[reports]") {
  Fixture t;
  Texts heard;
  const auto listener = [&](const Trace& trace) {
    heard.push_back(key(trace.operation, trace.key, trace.key_count, to_string(trace.result)));
  };
  const auto store = rig().open(t.name_space, {.on_operation = listener});
  store->fetch("k", gives("v"));
  store->fetch("k", fails);
  store->read("k");
  store->read_multi({"k", "none"});
  store->erase("k");
  store->erase("k");
  CHECK_THROWS_AS(store->fetch("k", fails), SourceDown);
  store->write(std::string("w"), "v");
  CHECK(heard == Texts{"fetch:k:1:miss", "fetch:k:1:hit", "read:k:1:hit", "read_multi:k:2:miss", "erase:k:1:done",
                       "erase:k:1:no_effect", "fetch:k:1:threw", "write:w:1:done"});
}

}  // namespace cachestore::contract
