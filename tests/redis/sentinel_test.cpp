#include <future>

#include "redis/rig.hpp"

namespace cachestore::test {

TEST_CASE("the primary is found past sentinels that are down or silent", "[sentinel]") {
  RedisSentinels sentinels;
  const Port down;
  FaultProxy silent(sentinels.sentinel().port());
  silent.hang();
  RedisConfig config = config_for(sentinels);
  config.servers.insert(config.servers.begin(), {loopback(down.number()), loopback(silent.port())});
  config.database = 2;
  const Client client(config);
  CHECK(client.put("k", "v").status == Status::done);
  CHECK(sentinels.primary().server().command({"GET", "k"}, 2).text == "v");
}

TEST_CASE("sentinels have credentials of their own, and mistakes are explained", "[sentinel]") {
  RedisSentinels sentinels({.password = "data", .sentinel_password = "watch"});
  RedisConfig config = config_for(sentinels);
  config.credentials.password = "data";
  CHECK_MENTIONS(first_error(config), "sentinel_password");
  config.sentinel_credentials.password = "data";
  CHECK_MENTIONS(first_error(config), "sentinel_password");
  config.sentinel_credentials.password = "watch";
  CHECK(first_error(config).empty());

  config.service = "typo";
  CHECK_MENTIONS(first_error(config), "'typo'");
  CHECK_MENTIONS(first_error(config), "SENTINEL MASTERS");

  config.servers = {loopback(sentinels.primary().port())};
  config.sentinel_credentials.password = "data";
  CHECK_MENTIONS(first_error(config), "use redis://");

  RedisConfig plain = config_for(sentinels.sentinel().port());
  plain.credentials.password = "watch";
  CHECK_MENTIONS(first_error(plain), "use redis+sentinel://");
}

TEST_CASE("a failover is followed while the old primary still takes writes", "[sentinel]") {
  RedisSentinels sentinels;
  const Client client(config_for(sentinels));
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());
  REQUIRE(client.put("a:k", "v").status == Status::done);
  RedisServer& old = sentinels.primary().server();
  // So that the sentinel cannot demote it.
  old.command({"ACL", "SETUSER", "default", "-slaveof", "-replicaof"});

  sentinels.fail_over();
  RedisServer& promoted = sentinels.primary().server();
  CHECK(eventually([&] { return client.put("a:k", "new").confirmed() && promoted.get("a:k") == "new"; }));
  CHECK(old.command({"ROLE"}).elements.at(0).text == "master");
  CHECK(listener.loses("moved"));
  REQUIRE(listener.watches(2));
  promoted.set("a:other", "v");
  CHECK(listener.hears_of("a:other"));
}

TEST_CASE("a failover frees a call that waits for the old primary", "[sentinel]") {
  RedisSentinels sentinels;
  RedisConfig config = config_for(sentinels);
  config.client.timeout = 2min;
  const Client client(config);
  REQUIRE(client.ping().status == Status::done);
  RedisNode& old = sentinels.primary();
  old.must({"ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client|kill"});
  old.must({"CLIENT", "PAUSE", "120000", "WRITE"});
  auto put = std::async(std::launch::async, [&] { return client.put("k", "v"); });
  CHECK(eventually([&] { return old.must({"CLIENT", "LIST"}).text.find("cmd=set ") != std::string::npos; }));
  sentinels.fail_over();
  CHECK_MENTIONS(put.get().error, "no longer uses it");
}

TEST_CASE("the last known primary serves while no sentinel answers", "[sentinel]") {
  RedisSentinels sentinels;
  FaultProxy proxy(sentinels.sentinel().port());
  RedisConfig config = config_for(sentinels);
  config.servers = {loopback(proxy.port())};
  const Client client(config);

  proxy.refuse();
  CHECK_MENTIONS(client.ping().error, "Connection refused");
  proxy.restore();
  REQUIRE(eventually([&] { return client.ping().status == Status::done; }));

  const std::size_t before = proxy.connections();
  proxy.cut_requests(0);
  REQUIRE(eventually([&] { return proxy.connections() >= before + 2; }));
  CHECK(client.put("k", "v").status == Status::done);
}

TEST_CASE("a replica that the sentinels name is not read from", "[sentinel]") {
  RedisSentinels sentinels;
  const Port nobody;
  sentinels.primary().must({"REPLICAOF", "127.0.0.1", std::to_string(nobody.number())});
  CHECK_MENTIONS(Client(config_for(sentinels)).get("k").error, "it is a replica");
}

}  // namespace cachestore::test
