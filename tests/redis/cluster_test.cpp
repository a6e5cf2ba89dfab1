#include "redis/rig.hpp"
#include "redis/slots.hpp"

namespace cachestore::test {
namespace {

/// A key under "a:" that this node owns.
std::string key_on(RedisCluster& cluster, std::size_t node) {
  for (int i = 0;; ++i) {
    if (std::string key = "a:" + std::to_string(i); cluster.owner_of(key) == node) return key;
  }
}

void check_all_kinds(const Client& client, const std::string& key) {
  const auto results = client.run_all({
      {.kind = Kind::put, .condition = Condition::absent, .key = key, .value = "1"},
      {.kind = Kind::put, .condition = Condition::equals, .key = key, .value = "2", .expected = "1"},
      {.kind = Kind::get, .key = key},
      {.kind = Kind::erase, .condition = Condition::ends_with, .key = key, .expected = "2"},
  });
  CAPTURE(results[0].error, results[1].error);
  CHECK(count_of(results, Status::done) == results.size());
  CHECK(results[2].bytes == "2");
}

}  // namespace

TEST_CASE("a cluster is found from any seed, and keys go to their slots", "[cluster]") {
  RedisCluster cluster;
  for (const std::string& key : {"123456789"s, "{}a"s, "a{b}{c}"s, "a{{b}}"s, "}{b"s, "a{}{b}"s, "\xFF\0\x80"s}) {
    CHECK(detail::redis::slot_of(key) == static_cast<std::size_t>(cluster.slot_of(key)));
  }

  const Port down;
  RedisConfig config = config_for(cluster);
  config.servers = {loopback(down.number()), loopback(cluster.node(2).port())};
  const Client client(config);
  CHECK_FALSE(client.backend().traits().ordered);
  CHECK(client.ping().status == Status::done);
  const auto keys = numbered_keys("a:", 4000);
  CHECK(count_of(client.run_each(Kind::put, keys), Status::done) == keys.size());
  CHECK(count_own_values(client.run_each(Kind::get, keys)) == keys.size());
  client.put("b:kept", "v");
  CHECK(client.sweep({.prefix = "a:"}));
  std::size_t left = 0;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    left += cluster.node(i).server().keys().size();
    CHECK(cluster.node(i).must({"INFO", "errorstats"}).text.find("errorstat_") == std::string::npos);
  }
  CHECK(left == 1);

  CHECK_MENTIONS(first_error(config_for(cluster.node(0).port())), "use redis+cluster://");
}

TEST_CASE("a seed that is of no working cluster is explained", "[cluster]") {
  const Port bus;
  RedisServer single;
  RedisServer lone({"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number())});
  RedisConfig config = config_for(single.port());
  config.topology = RedisConfig::Topology::cluster;
  CHECK_MENTIONS(first_error(config), "use redis://");
  config.servers = {loopback(lone.port())};
  CHECK_MENTIONS(first_error(config), "no slots assigned");

  // A lone node does not know its own address.
  lone.command({"CLUSTER", "ADDSLOTSRANGE", "0", "100"});
  CHECK(first_error(config).empty());
  CHECK_MENTIONS(Client(config).get("k").error, "serves slot 7629");
}

TEST_CASE("operations follow a slot through each step of its migration", "[cluster]") {
  RedisCluster cluster;
  const Client client(config_for(cluster));
  const std::string key = "a:{x}old";
  const int slot = cluster.slot_of(key);
  const std::size_t from = cluster.owner_of(key);
  const std::size_t to = cluster.add_empty_primary();
  client.put(key, "v");
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());
  const auto check = [&] {
    CHECK(client.get(key).bytes == "v");
    check_all_kinds(client, "a:{x}new");
    cluster.node(to).must({"SCRIPT", "FLUSH"});
    check_all_kinds(client, "a:{x}new");
  };

  cluster.begin_migration(slot, from, to);
  check();
  // The receiver owns no slot yet, and its changes must be heard of all the same.
  REQUIRE(listener.watches(2));
  client.put("a:{x}asked", "v");
  CHECK(listener.hears_of("a:{x}asked"));
  cluster.migrate_keys(slot, from, to);
  check();
  cluster.end_migration(slot, from, to);
  check();
  CHECK(listener.watches(3));
}

TEST_CASE("a redirect loop ends", "[cluster]") {
  RedisCluster cluster;
  const Client client(config_for(cluster));
  const std::string key = key_on(cluster, 0);
  // The source sends it on with ASK, and a receiver that was never told sends it back.
  cluster.node(0).must({"CLUSTER", "SETSLOT", std::to_string(cluster.slot_of(key)), "MIGRATING", cluster.id(1)});
  const std::string other = key_on(cluster, 2);
  const auto gets = client.run_each(Kind::get, {key, other});
  CHECK(gets[0].status == Status::failed);
  CHECK_MENTIONS(gets[0].error, "kept redirecting");
  CHECK(gets[1].status == Status::absent);
}

TEST_CASE("a sweep misses no key that moves", "[cluster]") {
  RedisCluster cluster;
  const Client client(config_for(cluster));
  const std::size_t empty = cluster.add_empty_primary();
  const std::string first = key_on(cluster, 0);
  const std::string second = key_on(cluster, 1);
  const std::string mover = key_on(cluster, 2);
  const int slot = cluster.slot_of(mover);
  const auto sweep_while = [&](const std::function<void()>& move) {
    bool moved = false;
    // Node 0 has been scanned by the time that node 1's key comes up, and node 2 has not.
    const auto matches = [&](std::string_view key) {
      if (key == second && !std::exchange(moved, true)) move();
      return true;
    };
    REQUIRE(count_of(client.run_each(Kind::put, {first, second, mover}), Status::done) == 3);
    CHECK(client.sweep({.prefix = "a:", .matches = matches}));
    CHECK(moved);
    for (std::size_t i = 0; i < cluster.size(); ++i) CHECK(cluster.node(i).server().keys().empty());
  };

  INFO("to a node that has no slot, in a migration that stays open");
  sweep_while([&] {
    cluster.begin_migration(slot, 2, empty);
    cluster.migrate_keys(slot, 2, empty);
  });
  for (const std::size_t each : {std::size_t{2}, empty}) {
    cluster.node(each).must({"CLUSTER", "SETSLOT", std::to_string(slot), "STABLE"});
  }
  INFO("and then to a node already scanned");
  sweep_while([&] { cluster.move_slot(slot, 2, 0); });
}

TEST_CASE("a dead node costs only its own keys, and the watch", "[cluster]") {
  RedisCluster cluster;
  const Client client(config_for(cluster));
  const std::vector<std::string> keys{key_on(cluster, 0), key_on(cluster, 1), key_on(cluster, 2)};
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());
  client.run_each(Kind::put, keys);
  for (const std::string& key : keys) CHECK(listener.hears_of(key));

  cluster.node(0).server().kill();
  for (int i = 0; i < 10; ++i) {
    const auto gets = client.run_each(Kind::get, keys);
    CHECK(gets[0].status == Status::failed);
    CHECK(count_own_values(gets) == 2);
  }
  CHECK_MENTIONS(client.ping().error, cluster.node(0).address());
  CHECK(listener.loses(cluster.node(0).address()));
  CHECK_FALSE(listener.is_watching());
  CHECK(client.sweep({.prefix = "a:"}).failed());
}

TEST_CASE("a promotion is followed by an idle store, though it closes no connection", "[cluster]") {
  RedisCluster cluster;
  const std::string key = key_on(cluster, 0);
  RedisNode& replica = cluster.node(cluster.add_replica(0));
  const Client client(config_for(cluster));
  const Listener listener(client, "a:");
  REQUIRE(listener.watches());

  replica.must({"CLUSTER", "FAILOVER", "TAKEOVER"});
  REQUIRE(listener.loses("moved"));
  REQUIRE(listener.watches(2));
  replica.server().set(key, "new");
  CHECK(listener.hears_of(key));
  CHECK(client.get(key).bytes == "new");
}

}  // namespace cachestore::test
