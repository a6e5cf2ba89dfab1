#include <atomic>
#include <thread>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Outage {
  std::string_view name;
  void (*begin)(Stage&);
  void (*end)(Stage&) = [](Stage& stage) { stage.proxy.restore(); };
  std::string cause{};
};

const std::vector<Outage> outages{
    {.name = "refused", .begin = [](Stage& stage) { stage.proxy.refuse(); }, .cause = "refused"},
    {.name = "silent", .begin = [](Stage& stage) { stage.proxy.hang(); }, .cause = "timed out"},
    {.name = "cut in the request", .begin = [](Stage& stage) { stage.proxy.cut_requests(3); }},
    {.name = "cut in the reply", .begin = [](Stage& stage) { stage.proxy.cut_replies(3); }},
    {.name = "killed",
     .begin = [](Stage& stage) { stage.server->kill(); },
     .end = [](Stage& stage) { stage.server->restart(); }},
    {.name = "stopped",
     .begin = [](Stage& stage) { stage.server->pause(); },
     .end = [](Stage& stage) { stage.server->resume(); },
     .cause = "timed out"},
};

}  // namespace

TEST_CASE("every call answers through an outage, and the store recovers by itself") {
  Stage stage(GENERATE(setups()), impatient);
  const Outage& outage = GENERATE(from_range(outages));
  CAPTURE(outage.name);
  CacheStore& store = *stage.store;
  stage.settle();
  outage.begin(stage);

  CHECK(store.fetch("a", returning("loaded")) == "loaded");
  CHECK(store.fetch_multi({"b", "c"}, [](const std::vector<std::string>& keys) { return keys; }) ==
        std::vector{"b"s, "c"s});
  CHECK_FALSE(store.read("d"));
  CHECK_FALSE(store.exists("d"));
  CHECK_FALSE(store.inspect("d"));
  CHECK_FALSE(store.increment("n"));
  CHECK(store.write("e", "x").failed());
  CHECK(store.erase("f").failed());
  CHECK(store.expire("g").failed());
  CHECK(store.touch("h", 1min).failed());
  CHECK(store.update<int>("i", [](int n) { return n; }).failed());
  CHECK(store.invalidate_tag("tag").failed());
  CHECK(store.clear().failed());
  CHECK(store.ping().failed());
  CHECK(eventually([&] { return stage.events.count(Event::Kind::server_down) > 0; }));
  CHECK_THAT(stage.events.text(), ContainsSubstring(outage.cause) && ContainsSubstring(stage.proxy.address()));

  outage.end(stage);
  CHECK(eventually([&] {
    return stage.events.count(Event::Kind::server_up) == stage.events.count(Event::Kind::server_down) &&
           store.stats().backlog == 0;
  }));
  CHECK(eventually([&] { return store.fetch("z", returning("stored")) == stage.peer->read("z"); }));
}

TEST_CASE("a fetch waits for a silent server once, and soon not at all") {
  Stage stage(GENERATE(setups()), impatient);
  stage.settle();
  stage.proxy.hang();
  CHECK(stage.store->fetch("first", {.tags = {"tag"}}, returning("x")) == "x");
  CHECK(stage.proxy.open_connections({.that_sent = "first"}) <= 1);

  for (int i = 0; i < 3; ++i) stage.store->read("warning");
  CHECK(stage.store->fetch("skipped", returning("x")) == "x");
  CHECK(stage.proxy.open_connections({.that_sent = "skipped"}) == 0);
}

TEST_CASE("a server that answers in drips cannot hold a call past its timeout") {
  Stage stage(GENERATE(setups()), impatient);
  stage.peer->write("k", std::string(900, 'x'));
  stage.settle();
  // No gap reaches the timeout, and the whole value would take most of a minute.
  stage.proxy.trickle(50ms);
  const auto began = std::chrono::steady_clock::now();
  CHECK(stage.store->fetch("k", returning("loaded")) == "loaded");
  CHECK(std::chrono::steady_clock::now() - began < patience / 2);
}

TEST_CASE("a burst during an outage collapses to two loads") {
  Stage stage(GENERATE(setups()));
  stage.proxy.refuse();
  constexpr int callers = 20;
  std::atomic<int> arrived = 0;
  std::atomic<int> loads = 0;
  std::atomic<int> answers = 0;
  {
    std::array<std::jthread, callers> threads;
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        ++arrived;
        answers += stage.store->fetch("k", {.lock_ttl = 1min}, [&] {
          eventually([&] { return arrived == callers; });
          // Nothing tells when the others have begun to wait.
          std::this_thread::sleep_for(200ms);
          ++loads;
          return 1;
        });
      });
    }
  }
  CHECK(answers == callers);
  CHECK(loads <= 2);
}

TEST_CASE("a server that dies during a load costs the caller nothing") {
  Stage stage(GENERATE(setups()));
  stage.settle();
  CHECK(stage.store->fetch("k", [&] {
    stage.server->restart();
    return "loaded";
  }) == "loaded");
  // The restart may have swallowed an erase, so the value must not be stored.
  CHECK_FALSE(stage.peer->exists("k"));
}

TEST_CASE("a load is stored though its connection was closed meanwhile") {
  Stage stage(GENERATE(setups()));
  stage.settle();
  stage.store->fetch("k", [&] {
    stage.proxy.cut();
    return "loaded";
  });
  CHECK(stage.peer->read("k") == "loaded");
}

TEST_CASE("a value that reaches the server late does not undo an erase") {
  Stage stage(GENERATE(setups()), impatient);
  stage.settle();
  stage.store->fetch("k", [&] {
    stage.proxy.hold_requests({.that_sent = "old row"});
    return "old row";
  });
  CHECK_FALSE(stage.peer->erase("k").failed());
  stage.proxy.restore();
  CHECK(eventually([&] { return stage.proxy.held_requests() == 0; }));
  stage.settle();
  CHECK(stage.peer->fetch("k", returning("new row")) == "new row");
}

TEST_CASE("an increment whose reply is lost is not repeated") {
  Stage stage(GENERATE(setups()));
  stage.settle();
  REQUIRE(stage.store->increment("n") == 1);
  stage.proxy.cut_replies(0, {.that_sent = stage.setup.is_redis() ? "EVAL" : "cas ", .only_open_now = true});
  CHECK_FALSE(stage.store->increment("n"));
  stage.proxy.restore();
  stage.settle();
  CHECK(stage.peer->read_counter("n") == 2);
}

TEST_CASE("the rest of a reply that timed out answers no later call") {
  Stage stage(GENERATE(setups()), impatient);
  std::vector<std::string> keys;
  for (int i = 0; i < 50; ++i) stage.peer->write(keys.emplace_back(key("k", i)), key("k", i));
  stage.peer->write("z", "z");
  stage.settle();

  stage.proxy.hold_replies({.that_sent = "k:49"}, 1000);
  const auto values = stage.store->read_multi(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) CHECK(values[i].value_or(keys[i]) == keys[i]);
  CHECK_FALSE(values.back());
  stage.proxy.restore();

  const auto reads_z = [&] {
    std::optional<std::string> value;
    eventually([&] { return (value = stage.store->read("z")).has_value(); });
    return value == "z";
  };
  const Finished child = run_forked([&] { return reads_z() ? 0 : 1; });
  CHECK(child.exit_code == 0);
  CHECK(reads_z());
}

}  // namespace cachestore::test
