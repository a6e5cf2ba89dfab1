#include "redis/rig.hpp"

namespace cachestore::test {

TEST_CASE("every change under the prefix is told, and no other", "[tracking]") {
  RedisServer server;
  const Client client(server);
  server.set("a*:erased", "v");
  const Listener listener(client, "a*:");
  REQUIRE(listener.watches());
  server.set("ab:foreign", "v");
  server.set("a*:\0\xFF"s, "v");
  server.erase("a*:erased");
  client.put("a*:own", "v");
  CHECK(listener.hears_of("a*:own"));
  CHECK(listener.keys() == std::set{"a*:\0\xFF"s, "a*:erased"s, "a*:own"s});
}

TEST_CASE("an empty prefix hears of all keys, however many", "[tracking]") {
  RedisServer server;
  const Client client(server);
  const Listener listener(client, "");
  REQUIRE(listener.watches());
  client.run_each(Kind::put, numbered_keys("k", 3000));
  CHECK(eventually([&] { return listener.keys().size() == 3000; }));
}

TEST_CASE("a flush voids what was heard", "[tracking]") {
  RedisServer server;
  const Client client(server);
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());
  server.flush();
  CHECK(listener.loses("flushed"));
  CHECK(listener.watches(2));
}

TEST_CASE("a link that is cut or silent is lost, and comes back by itself", "[tracking]") {
  RedisServer server;
  FaultProxy proxy(server.port());
  const Client client(config_for(proxy.port()));
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());
  SECTION("cut") {
    proxy.refuse();
    CHECK(listener.loses("closed"));
  }
  SECTION("silent") {
    proxy.hang();
    CHECK(listener.loses("silent"));
  }
  CHECK_FALSE(listener.is_watching());
  proxy.restore();
  REQUIRE(listener.watches(2));
  server.set("a:k", "v");
  CHECK(listener.hears_of("a:k"));
}

TEST_CASE("refused tracking says what is missing, and starts once it is granted", "[tracking]") {
  RedisServer server;
  const auto [rule, cause] = GENERATE(table<std::string, std::string>(
      {{"-client", "CLIENT TRACKING"}, {"resetchannels", "SUBSCRIBE __redis__:invalidate"}}));
  server.command({"ACL", "SETUSER", "default", rule});
  const Client client(server);
  const Listener listener(client, "a:");
  CHECK(listener.loses(cause));
  CHECK(listener.times_watching() == 0);
  server.command({"ACL", "SETUSER", "default", "+@all", "allchannels"});
  CHECK(listener.watches());
}

TEST_CASE("a subscription ends without waiting for a silent server", "[tracking]") {
  const RedisServer server;
  FaultProxy proxy(server.port());
  proxy.hang();
  RedisConfig config = config_for(proxy.port());
  config.client.timeout = never;
  config.topology = GENERATE(RedisConfig::Topology::single, RedisConfig::Topology::cluster);
  const Client client(config);
  const Listener listener(client, "a:");
  CHECK(eventually([&] { return proxy.connections() >= 1; }));
}

}  // namespace cachestore::test
