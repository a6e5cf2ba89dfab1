#include <cachestore/errors.hpp>

#include "redis/rig.hpp"

namespace cachestore::test {
namespace {

RedisConfig trusting(const Certificates& certificates, RedisConfig config) {
  config.tls = TlsConfig{.ca_file = certificates.certificate("ca")};
  return config;
}

RedisConfig config_of(const TlsRedis& redis) { return trusting(redis.certificates(), config_for(redis.port())); }

std::string config_error(const TlsConfig& tls) {
  try {
    const Client client(RedisConfig{.tls = tls});
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("values and notices travel through TLS", "[tls]") {
  TlsRedis redis;
  RedisConfig config = config_of(redis);
  config.servers.front().host = GENERATE("127.0.0.1", "localhost");
  const Client client(config);
  const Listener listener(client, "k");
  REQUIRE(listener.watches());
  const std::string large(9 << 20, 'x');
  const auto results = client.run_all({{.kind = Kind::put, .key = "k", .value = large},
                                       {.kind = Kind::get, .key = "k"},
                                       {.kind = Kind::put, .key = "l", .value = large}});
  CHECK(count_of(results, Status::done) == 3);
  CHECK((results[1].bytes == large));
  CHECK(listener.hears_of("k"));
}

TEST_CASE("a TLS connection that is cut under a large write raises no signal", "[tls]") {
  const TlsRedis redis;
  FaultProxy proxy(redis.port());
  const Client client(trusting(redis.certificates(), config_for(proxy.port())));
  REQUIRE(client.ping().status == Status::done);
  proxy.cut_requests(100'000);
  CHECK(client.put("k", std::string(30 << 20, 'x')).status == Status::failed);
  proxy.restore();
  CHECK(eventually([&] { return client.ping().status == Status::done; }));
}

TEST_CASE("a server that cannot be verified is sent nothing", "[tls]") {
  TlsRedis redis;
  const Certificates others;
  RedisConfig config = config_of(redis);
  const auto [ca_file, server_name, cure] = GENERATE_REF(table<std::string, std::string, std::string>({
      {"", "", "tls_ca_file"},
      {"others", "", "tls_ca_file"},
      {"own", "cache.example", "tls_server_name"},
      {"own", "127.0.0.2", "tls_server_name"},
  }));
  if (ca_file != "own") config.tls->ca_file = ca_file.empty() ? "" : others.certificate("ca");
  config.tls->server_name = server_name;
  CHECK_MENTIONS(Client(config).put("k", "v").error, cure);
  CHECK(redis.server().keys().empty());
}

TEST_CASE("a client certificate is shown, and its lack is explained", "[tls]") {
  const TlsRedis redis({"--tls-auth-clients", "yes"});
  RedisConfig config = config_of(redis);
  CHECK_MENTIONS(first_error(config), "tls_cert_file");
  const Certificates others;
  config.tls->cert_file = others.certificate("client");
  config.tls->key_file = others.key("client");
  CHECK_MENTIONS(first_error(config), "tls_cert_file");
  config.tls->cert_file = redis.certificates().certificate("client");
  config.tls->key_file = redis.certificates().key("client");
  CHECK(first_error(config).empty());
}

TEST_CASE("the wrong scheme for a port is explained, and TLS never falls back", "[tls]") {
  TlsRedis redis;
  CHECK_MENTIONS(first_error(config_for(redis.port())), "rediss://");
  RedisConfig config = trusting(redis.certificates(), config_for(redis.server().port()));
  config.client.timeout = 1s;
  CHECK_MENTIONS(Client(config).put("k", "v").error, "use redis://");
  CHECK(redis.server().keys().empty());
}

TEST_CASE("TLS files that cannot be used are refused at once", "[tls]") {
  const Certificates files;
  CHECK_MENTIONS(config_error({.ca_file = files.certificate("missing")}), "No such file");
  CHECK_MENTIONS(config_error({.ca_file = files.key("ca")}), "tls_ca_file");
  CHECK_MENTIONS(config_error({.cert_file = files.certificate("missing")}), "tls_cert_file");
  CHECK_MENTIONS(config_error({.cert_file = files.certificate("client")}), "tls_key_file");
  CHECK_MENTIONS(config_error({.cert_file = files.certificate("client"), .key_file = files.key("ca")}), "tls_key_file");
  CHECK_MENTIONS(config_error({.key_file = files.key("client")}), "needs tls_cert_file");
}

TEST_CASE("Cluster and Sentinel work through TLS", "[tls]") {
  const Certificates certificates;
  const auto keys = numbered_keys("a:", 100);
  const auto check = [&](const RedisConfig& config) {
    const Client client(trusting(certificates, config));
    client.run_each(Kind::put, keys);
    CHECK(count_own_values(client.run_each(Kind::get, keys)) == keys.size());
    CHECK(client.sweep({.prefix = "a:"}));
    CHECK(count_of(client.run_each(Kind::get, keys), Status::absent) == keys.size());
  };
  RedisCluster cluster({}, &certificates);
  check(config_for(cluster));
  RedisSentinels sentinels({.tls = &certificates});
  check(config_for(sentinels));
}

}  // namespace cachestore::test
