#include <random>
#include <thread>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string incompressible(std::size_t size) {
  std::mt19937 random(1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

}  // namespace

TEST_CASE("a server that is full of clients is named as such") {
  const Setup setup = GENERATE(setups());
  Stage stage(setup, "", setup.is_redis() ? Arguments{"--maxclients", "4"} : Arguments{"-c", "32", "-t", "1"});
  std::vector<Descriptor> crowd;
  // A place can come free late, when the server notices an earlier client's end.
  const auto reopen_behind_a_crowd = [&] {
    stage.store = nullptr;
    for (int i = 0; i < 8; ++i) crowd.push_back(connect_to(stage.server->port()));
    stage.store = open(stage.url(), stage.events.options());
    if (stage.store->fetch("k", returning("loaded")) != "loaded") throw std::logic_error("not the block's value");
    return stage.events.text().find("clients") != std::string::npos || crowd.size() > 400;
  };
  CHECK(eventually(reopen_behind_a_crowd));
  CHECK_THAT(stage.events.text(), ContainsSubstring("clients"));
  crowd.clear();
  CHECK(eventually([&] { return static_cast<bool>(stage.store->write("k", "v")); }));
}

TEST_CASE("a server that is out of memory loses the old value, and fetch goes on") {
  const Setup setup = GENERATE(setups());
  Stage stage(setup, "", setup.is_redis() ? Arguments{} : Arguments{"-M", "-m", "2"});
  stage.settle();
  REQUIRE(stage.store->write("k", "old"));
  REQUIRE(stage.store->read("k") == "old");
  const std::string large = incompressible(100'000);
  if (setup.is_redis()) stage.redis().command({"CONFIG", "SET", "maxmemory", "1"});
  for (int i = 0; stage.peer->write(key("filler", i), large); ++i) REQUIRE(i < 100);

  const Outcome outcome = stage.store->write("k", large);
  CHECK(outcome.failed());
  CHECK_THAT(outcome.error(), ContainsSubstring("memory"));
  CHECK_FALSE(stage.store->read("k"));
  CHECK_FALSE(stage.peer->read("k"));
  for (int i = 0; i < 5; ++i) CHECK((stage.store->fetch("other", {.lock_ttl = 1h}, returning(large)) == large));
  CHECK_THAT(stage.events.text(), ContainsSubstring("memory"));
  CHECK(stage.events.count(Event::Kind::server_down) == 0);
}

TEST_CASE("a value that is too large for the server loses the old one, and frees the lease") {
  const Setup setup = GENERATE(setups());
  Stage stage(setup, "", setup.is_redis() ? Arguments{"--proto-max-bulk-len", "1mb"} : Arguments{});
  stage.settle();
  const std::string large = incompressible(2'000'000);
  REQUIRE(stage.store->write("k", "old"));
  CHECK(stage.store->write("k", large).failed());
  CHECK_FALSE(stage.store->read("k"));
  CHECK(eventually([&] { return !stage.peer->read("k"); }));

  stage.settle();
  CHECK((stage.store->fetch("k", {.lock_ttl = 1s}, returning(large)) == large));
  // Redis hangs up instead of refusing, which leaves the lease to run out.
  if (!setup.is_redis()) CHECK_FALSE(stage.peer->inspect("k"));
  CHECK(stage.peer->fetch("k", returning("small")) == "small");
}

TEST_CASE("a wrong password is named, and never shown") {
  Stage stage(GENERATE(setups(ServerKind::redis)), "", {"--requirepass", "right"});
  const std::string url = stage.url().insert("redis://"sv.size(), ":hunter2@");
  EventLog events;
  const auto store = open(url, events.options());
  CHECK(store->fetch("k", returning("loaded")) == "loaded");
  CHECK_THAT(store->write("k", "v").error(), ContainsSubstring("password") && !ContainsSubstring("hunter2"));
  CHECK_THAT(events.text(), ContainsSubstring("password") && !ContainsSubstring("hunter2"));
}

TEST_CASE("callers that find the pool exhausted still get their values") {
  Stage stage(GENERATE(setups(std::nullopt, false)), "timeout=200ms&pool=1");
  stage.settle();
  stage.proxy.hang();
  std::atomic<int> answers = 0;
  {
    std::array<std::jthread, 8> threads;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads.at(i) = std::jthread([&, i] { answers += stage.store->fetch(key("k", i), [] { return 1; }); });
    }
  }
  CHECK(answers == 8);
  CHECK_THAT(stage.events.text(), ContainsSubstring("timed out"));
}

TEST_CASE("after a restart or an idle close, a large write reconnects with password and database") {
  const Setup setup = GENERATE(setups());
  Stage stage(setup, "", setup.is_redis() ? Arguments{"--requirepass", "secret"} : Arguments{"-I", "16m"});
  if (setup.is_redis()) {
    std::string url = stage.url();
    stage.store = open(url.insert(url.find('?'), "/3").insert("redis://"sv.size(), ":secret@"), stage.events.options());
  }
  const std::string large = incompressible(8'000'000);
  REQUIRE(stage.store->write("k", "small"));

  SECTION("restart") { stage.server->restart(); }
  SECTION("idle close") { stage.proxy.cut(); }
  const Outcome outcome = stage.store->write("k", large);
  CAPTURE(outcome.error());
  CHECK(outcome);
  CHECK((stage.store->read("k") == large));
  if (setup.is_redis()) CHECK(stage.redis().command({"EXISTS", "cachestore:k"}, 3).text == "1");
}

TEST_CASE("a server that has forgotten its scripts fails no call") {
  Stage stage(GENERATE(setups(ServerKind::redis)));
  const auto forget = [&] { return stage.redis().command({"SCRIPT", "FLUSH"}).text; };
  stage.store->fetch("warm", returning("x"));
  CHECK(stage.store->increment("n") == 1);

  forget();
  CHECK(stage.store->increment("n") == 2);
  CHECK(stage.store->fetch("k", forget) == "OK");
  CHECK(stage.peer->read("k") == "OK");
  stage.store->fetch_multi({"a", "b"}, [&](const std::vector<std::string>&) { return std::vector(2, forget()); });
  CHECK(stage.peer->read("b") == "OK");
  CHECK(stage.events.count(Event::Kind::server_error) == 0);
}

}  // namespace cachestore::test
