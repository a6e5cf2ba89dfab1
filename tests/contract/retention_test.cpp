// What a store leaves on its server, and for how long.

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {
namespace {

using namespace std::chrono_literals;

// In seconds; -1 for a key that never expires.
long time_to_live(RedisServer& server, const std::string& key) { return std::stol(server.command({"TTL", key}).text); }
long time_to_live(MemcachedServer& server, const std::string& key) {
  const std::string reply = server.command("mg " + key + " t");
  return reply.starts_with("HD t") ? std::stol(reply.substr(4)) : 0;
}

}  // namespace

TEMPLATE_TEST_CASE("short-lived entries leave no lasting record", "[retention]", RedisServer, MemcachedServer) {
  TestType server;
  const auto cache = open(server.url() + "?timeout=30s&expires_in=500ms");
  const auto use = [&](int i) {
    cache->write(key("written", i), "v", {.tags = {key("a", i)}});
    cache->fetch(key("fetched", i), {.tags = {key("b", i)}}, [] { return "v"; });
    cache->fetch(key("raw", i), {.raw = true}, [] { return "v"; });
    cache->increment(key("count", i), {.tags = {key("c", i)}});
    CHECK_THROWS(cache->fetch(key("failed", i), {.tags = {key("d", i)}}, []() -> int { throw std::exception(); }));
    cache->read(key("absent", i), {.tags = {key("e", i)}});
    cache->invalidate_tag(key("f", i));
  };
  const auto count_lasting = [&] {
    return std::ranges::count_if(server.keys(), [&](const std::string& name) {
      const long seconds = time_to_live(server, name);
      return seconds == -1 || seconds > 2 * 3600;
    });
  };
  use(0);
  const auto for_the_namespace = count_lasting();
  CHECK(for_the_namespace <= 1);
  for (int i = 1; i < 20; ++i) use(i);
  CHECK(count_lasting() == for_the_namespace);
  CHECK(eventually([&] { return !server.get("cachestore:written:0") && !server.get("cachestore:raw:0"); }));
}

TEMPLATE_TEST_CASE("a server keeps an entry for its stale windows, and its tags as long", "[retention]", RedisServer,
                   MemcachedServer) {
  TestType server;
  const auto cache = open(server.url() + "?timeout=30s");
  cache->write("brief", "v", {.expires_in = 1min, .tags = {"t"}});
  SECTION("write") { cache->write("k", "v", {.expires_in = 1h, .stale_if_error = 100h, .tags = {"t"}}); }
  SECTION("fetch") {
    cache->fetch("k", {.expires_in = 1h, .race_condition_ttl = 100h, .tags = {"t"}}, [] { return "v"; });
  }
  SECTION("a block's own lifetime") {
    cache->fetch("k", {.expires_in = 1min, .tags = {"t"}}, [](Fill& fill) {
      fill.expires_in(101h);
      return "v";
    });
  }
  SECTION("touch") {
    cache->write("k", "v", {.expires_in = 1min, .tags = {"t"}});
    cache->touch("k", 101h);
  }
  open(server.url() + "?timeout=30s")->write("brief", "v", {.expires_in = 1min, .tags = {"t"}});
  cache->erase("brief");
  const auto names = server.keys();
  CHECK(names.size() >= 2);
  for (const std::string& name : names) {
    const long seconds = time_to_live(server, name);
    CAPTURE(name, seconds);
    CHECK((seconds == -1 || seconds > 100 * 3600 + 1800));
  }
}

TEMPLATE_TEST_CASE("a lost tag record revives nothing", "[retention]", RedisServer, MemcachedServer) {
  TestType server;
  const auto cache = open(server.url() + "?timeout=30s");
  cache->write("k", "old", {.tags = {"t"}});
  for (const std::string& name : server.keys()) {
    if (name != "cachestore:k") server.erase(name);
  }
  CHECK_FALSE(cache->read("k"));
  cache->write("other", "v", {.tags = {"t"}});
  CHECK_FALSE(cache->read("k"));
  CHECK(cache->read("other") == "v");
}

TEMPLATE_TEST_CASE("a compressible value is smaller on the server", "[retention]", RedisServer, MemcachedServer) {
  TestType server;
  const auto cache = open(server.url() + "?timeout=30s");
  const std::string value(3 << 20, 'x');
  CHECK(cache->write("k", value));
  CHECK(server.get("cachestore:k").value().size() < value.size() / 10);
  CHECK((cache->read("k") == value));

  // The limit on values counts them before compression.
  CHECK(cache->write("k", std::string(max_value_size + 1, 'x')).failed());
  CHECK_FALSE(server.get("cachestore:k"));
}

TEST_CASE("short-lived entries and their tags leave the memory store without being read", "[retention]") {
  const auto clock = std::make_shared<ManualClock>();
  MemoryStore store({.clock = clock});
  for (int i = 0; i < 5000; ++i) store.write(key("k", i), "v", {.expires_in = 500ms, .tags = {key("tag", i)}});
  CHECK(store.stats().entries == 10'000);
  clock->advance(1h);
  // With a custom clock it is writes that give memory back.
  CHECK(eventually([&] { return store.write("other", "v") && store.stats().entries == 1; }));
}

}  // namespace cachestore::test
