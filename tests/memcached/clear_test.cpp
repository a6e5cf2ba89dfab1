#include "memcached/rig.hpp"
#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

TEST_CASE("a clear reaches inner namespaces and no others") {
  const MemcachedServer server;
  Rig outer(server.port(), "a");
  Rig inner(server.port(), "a:b");
  Rig other(server.port(), "ab");
  Rig bare(server.port(), "");
  outer.put("a:k", "outer");
  inner.put("a:b:k", "inner");
  other.put("ab:k", "other");
  CHECK(outer.get("a:b:k").bytes == "inner");
  CHECK(bare.get("a:b:k").bytes == "inner");

  SECTION("of the inner one") {
    outer.put("a:b:from outside", "x");
    CHECK(inner.get("a:b:from outside").bytes == "x");
    CHECK(inner.clear("a:b:"));
    CHECK(inner.get("a:b:from outside").status == Status::absent);
    CHECK(outer.get("a:k").bytes == "outer");
  }
  SECTION("of the outer one") {
    CHECK(outer.clear("a:"));
    CHECK(outer.get("a:k").status == Status::absent);
  }
  for (Rig* rig : {&inner, &outer, &bare}) CHECK(rig->get("a:b:k").status == Status::absent);
  CHECK(other.get("ab:k").bytes == "other");
}

TEST_CASE("a change that was decided before a clear does not outlive it") {
  const MemcachedServer server;
  Rig rig(server.port());
  Rig peer(server.port());
  rig.put("shop:k", "old");
  const Operation seen = rig.get("shop:k");
  CHECK(peer.clear());
  if (GENERATE(false, true)) rig.ping();
  rig.replace(seen, "from old");
  CHECK(rig.get("shop:k").status == Status::absent);
  CHECK(rig.replace(rig.get("shop:k"), "new") == Status::done);
  CHECK(peer.get("shop:k").bytes == "new");
}

TEST_CASE("a write after another store's clear, or a flush, can be read") {
  MemcachedServer server;
  Rig rig(server.port());
  Rig peer(server.port());
  const std::string value(GENERATE(1, 200'000), 'x');
  rig.put("shop:k", "old");
  SECTION("clear") { CHECK(peer.clear()); }
  SECTION("flush") { server.flush(); }
  CHECK(rig.put("shop:k", value) == Status::done);
  CHECK((peer.get("shop:k").bytes == value));
}

TEST_CASE("losing a namespace's record revives no entry") {
  MemcachedServer server;
  Rig rig(server.port());
  rig.put("shop:k", "old");
  CHECK(rig.clear());
  REQUIRE(server.erase("shop:n%FF"));
  CHECK(rig.get("shop:k").status == Status::absent);
  CHECK(rig.put("shop:other", "x") == Status::done);
  CHECK(rig.get("shop:k").status == Status::absent);
}

TEST_CASE("raw values are shared with other clients, and cleared too") {
  MemcachedServer server;
  server.set("shop:theirs", "1");
  Rig rig(server.port());
  CHECK(rig.get("shop:theirs").bytes == "1");
  rig.put_raw("shop:ours", "2");
  CHECK(server.command("get shop:ours") == "VALUE shop:ours 0 1\r\n2\r\nEND\r\n");

  CHECK(rig.clear());
  CHECK(rig.get("shop:theirs").status == Status::absent);
  CHECK(rig.erase("shop:ours") == Status::absent);
  server.set("shop:theirs", "3");
  CHECK(rig.get("shop:theirs").bytes == "3");
}

TEST_CASE("a store without a namespace keeps no record") {
  MemcachedServer server;
  Rig rig(server.port(), "");
  CHECK(rig.ping().status == Status::done);
  CHECK(rig.put("k", "v") == Status::done);
  CHECK(rig.clear("").failed());
  CHECK(server.keys() == std::vector<std::string>{"k"});
}

}  // namespace cachestore::test
