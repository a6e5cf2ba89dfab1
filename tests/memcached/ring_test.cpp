#include <libmemcached/memcached.h>

#include <cachestore/errors.hpp>

#include "memcached/rig.hpp"
#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

namespace {

struct ThreeServers {
  std::array<MemcachedServer, 3> servers{MemcachedServer(), MemcachedServer(), MemcachedServer()};
  Endpoint a = loopback(servers[0].port());
  Endpoint b = loopback(servers[1].port());
  Endpoint c = loopback(servers[2].port());
  Rig ring{{a, b, c}};
  std::vector<std::string> keys = numbered_keys(300);
  std::size_t stored = count(ring.run_each(keys, {.kind = Kind::put, .value = "v"}), Status::done);
};

}  // namespace

TEST_CASE_METHOD(ThreeServers, "a ring spreads keys, whatever the order of its servers") {
  CHECK(stored == keys.size());
  for (MemcachedServer& server : servers) CHECK(server.stat("curr_items") > 40);
  CHECK(count(Rig({c, a, b, a}).run_each(keys, {}), Status::done) == keys.size());
}

TEST_CASE_METHOD(ThreeServers, "another ketama client finds a ring's keys") {
  const std::unique_ptr<memcached_st, decltype(&memcached_free)> client(memcached_create(nullptr), memcached_free);
  memcached_behavior_set(client.get(), MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
  for (const Endpoint& server : {b, c, a}) memcached_server_add(client.get(), server.host.c_str(), server.port);
  for (const std::string& key : keys) {
    REQUIRE(memcached_delete(client.get(), key.data(), key.size(), 0) == MEMCACHED_SUCCESS);
  }
  CHECK(count(ring.run_each(keys, {}), Status::absent) == keys.size());
}

TEST_CASE_METHOD(ThreeServers, "a dead server affects only its own keys") {
  const std::size_t lost = servers[1].stat("curr_items") - 1;
  servers[1].kill();
  for (int round = 0; round < 5; ++round) {
    const auto results = ring.run_each(keys, {});
    CHECK(count(results, Status::failed) == lost);
    CHECK(count(results, Status::done) == keys.size() - lost);
  }
  CHECK_THAT(ring.ping().error, Catch::Matchers::ContainsSubstring(servers[1].address()));
  CHECK(ring.clear().failed());
  CHECK(count(ring.run_each(keys, {}), Status::done) == 0);
}

TEST_CASE_METHOD(ThreeServers, "a clear reaches every server of a ring") {
  CHECK(Rig({b, a, c}).clear());
  CHECK(count(ring.run_each(keys, {}), Status::absent) == keys.size());
}

TEST_CASE("a ring has from 1 to 100 servers") {
  std::vector<Endpoint> endpoints;
  CHECK_THROWS_AS(Rig(endpoints), ConfigError);
  for (std::uint16_t port = 1; port <= 100; ++port) endpoints.push_back(loopback(port));
  CHECK_NOTHROW(Rig(endpoints));
  endpoints.push_back(loopback(101));
  CHECK_THROWS_AS(Rig(endpoints), ConfigError);
}

}  // namespace cachestore::test
