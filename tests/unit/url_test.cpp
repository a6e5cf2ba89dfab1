#include "config/url.hpp"

#include <random>

#include <cachestore/errors.hpp>

#include "support/catch.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;
using Endpoints = std::vector<Endpoint>;

template <class Config>
Config parsed(std::string_view url) {
  return std::get<Config>(parse_url(url).store);
}

/// Empty when the URL is accepted.
std::string refusal(std::string_view url) {
  try {
    parse_url(url);
    return "";
  } catch (const ConfigError& error) {
    return error.what();
  }
}

}  // namespace

TEST_CASE("a memory URL sets the bounds, and tolerates a server's parameters", "[url]") {
  CHECK(parsed<MemoryConfig>("memory://").size == 64U << 20);
  CHECK(parsed<MemoryConfig>(" Memory:///? Size = 1 MB &\n").size == 1U << 20);
  CHECK(parsed<MemoryConfig>("memory://?max_entries=1000").max_entries.value() == 1000);
  CHECK(refusal("memory://?namespace=a&timeout=1s&pool=2&local=1MB&local_ttl=1").empty());
  CHECK(std::holds_alternative<NullConfig>(parse_url("null://?namespace=a&size=1MB").store));
}

TEST_CASE("the URL's durations are laid over the given defaults", "[url]") {
  const Options given{.expires_at = std::chrono::system_clock::now(), .jitter = 1s, .version = "v"};
  const Options options = parse_url(
                              "null://?expires_in=5m&race_condition_ttl=10&stale_if_error=1h&lock_ttl=250ms"
                              "&wait_timeout=never&refresh_after=1.5m",
                              given)
                              .defaults;
  CHECK(options.expires_in.value().millis() == 5min);
  CHECK_FALSE(options.expires_at.has_value());
  CHECK(options.race_condition_ttl.value().millis() == 10s);
  CHECK(options.stale_if_error.value().millis() == 1h);
  CHECK(options.lock_ttl.value().millis() == 250ms);
  CHECK(options.wait_timeout.value().millis() == never);
  CHECK(options.refresh_after.value().millis() == 90s);
  CHECK(options.jitter.value().millis() == 1s);
  CHECK(options.version.value() == "v");
  CHECK(parse_url("null://?jitter=2s", given).defaults.jitter.value().millis() == 2s);
}

TEST_CASE("a memcached URL names a ring or a socket", "[url]") {
  const auto ring = parsed<MemcachedConfig>(
      "memcached://A, b:1,[::1]:2,[fe80::1%25eth0]/?namespace=a%26b+c@d&timeout=250ms&pool=3&local=1MB&local_ttl=2");
  CHECK(ring.servers == Endpoints{{"a", 11211}, {"b", 1}, {"::1", 2}, {"fe80::1%eth0", 11211}});
  CHECK(ring.client.name_space == "a&b+c@d");
  CHECK(ring.client.timeout.millis() == 250ms);
  CHECK(ring.client.pool == 3);
  CHECK(ring.client.local == 1U << 20);
  CHECK(ring.client.local_ttl.value().millis() == 2s);
  CHECK(parsed<MemcachedConfig>("memcached://a").client.name_space == "cachestore");
  CHECK(parsed<MemcachedConfig>("memcached://a?namespace=").client.name_space.empty());
  CHECK(parsed<MemcachedConfig>("memcached+unix:///run/My%20Cache").servers == Endpoints{{.path = "/run/My Cache"}});
}

TEST_CASE("a Redis URL carries credentials and a database", "[url]") {
  const auto config = parsed<RedisConfig>("redis://App:p%2F%3f%23%25:@x@host/3");
  CHECK(config.topology == RedisConfig::Topology::single);
  CHECK(config.servers == Endpoints{{"host", 6379}});
  CHECK(config.credentials.user == "App");
  CHECK(config.credentials.password == "p/?#%:@x");
  CHECK(config.database == 3);
  CHECK_FALSE(config.tls.has_value());
  for (const char* url : {"redis://:secret@host", "redis://secret@host", "redis+unix://:secret@/run/redis.sock"}) {
    CHECK(parsed<RedisConfig>(url).credentials.user.empty());
    CHECK(parsed<RedisConfig>(url).credentials.password == "secret");
  }
  const auto socket = parsed<RedisConfig>("redis+unix:///run/redis.sock?db=2");
  CHECK(socket.servers == Endpoints{{.path = "/run/redis.sock"}});
  CHECK(socket.database == 2);
}

TEST_CASE("Redis URLs name clusters, sentinels and TLS", "[url]") {
  const auto cluster = parsed<RedisConfig>(
      "rediss+cluster://a:7000,b?tls_ca_file=/ca&tls_cert_file=/c&tls_key_file=/k&tls_server_name=n");
  CHECK(cluster.topology == RedisConfig::Topology::cluster);
  CHECK(cluster.servers == Endpoints{{"a", 7000}, {"b", 6379}});
  const TlsConfig& tls = cluster.tls.value();
  CHECK(tls.ca_file + tls.cert_file + tls.key_file + tls.server_name == "/ca/c/kn");

  const auto sentinel =
      parsed<RedisConfig>("redis+sentinel://:one@a,b:1/Main/2?sentinel_user=u&sentinel_password=t%26o");
  CHECK(sentinel.topology == RedisConfig::Topology::sentinel);
  CHECK(sentinel.servers == Endpoints{{"a", 26379}, {"b", 1}});
  CHECK(sentinel.service == "Main");
  CHECK(sentinel.database == 2);
  CHECK(sentinel.credentials.password == "one");
  CHECK(sentinel.sentinel_credentials.user == "u");
  CHECK(sentinel.sentinel_credentials.password == "t&o");
  CHECK(parsed<RedisConfig>("rediss://host").tls.has_value());
}

TEST_CASE("a wrong URL is refused with its cause", "[url]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"localhost:6379", "scheme"},
      {"mongo://host", "'mongo'"},
      {"memory://host", "no host"},
      {"memory://?expiresIn=5m", "'expiresIn'"},
      {"memory://?size=1MB&SIZE=2MB", "'size' is given more than once"},
      {"memory://?size", "'size' needs '='"},
      {"memory://?size=big", "size must be a size"},
      {"memory://?expires_in=-1", "expires_in must be a duration"},
      {"memory://?pool=0", "pool"},
      {"memory://?max_entries=1.5", "whole number"},
      {"memory://?namespace=" + std::string(1 << 20, 'x'), "longer than"},
      {"redis://", "host is missing"},
      {"redis://a:0", "port"},
      {"redis://a:65536", "port"},
      {"redis://a b", "host name"},
      {"redis://::1", "brackets"},
      {"redis://[::1", "bracket"},
      {"redis://[host]", "IPv6"},
      {"redis://a,b", "redis+cluster"},
      {"redis://a/x", "database"},
      {"redis://a/1?db=2", "both"},
      {"redis://a?size=1MB", "'size'"},
      {"redis://:100%@a", "%25"},
      {"redis://a?tls_ca_file=/ca", "rediss://"},
      {"redis://a?sentinel_password=x", "redis+sentinel://"},
      {"rediss://a?tls_key_file=/k", "tls_cert_file"},
      {"redis+unix://run/redis.sock", "three slashes"},
      {"redis+cluster://a/1", "database 0"},
      {"redis+sentinel://a", "service"},
      {"memcached://a,,b", "host is missing"},
      {"memcached://a/0", "no path"},
      {"memcached://user:password@a", "SASL"},
      {"memcached://a?tls=true", "TLS"},
      {"memcacheds://a", "TLS"},
  };
  for (const auto& [url, cause] : cases) {
    const std::string message = refusal(url);
    CAPTURE(url.substr(0, 80), message);
    CHECK(message.find(cause) != std::string::npos);
  }
}

TEST_CASE("no message shows a piece of a password, however it breaks the URL", "[url]") {
  const std::vector<std::pair<std::string, std::string>> places{
      {"redis://user:", "@host/0?bogus=1"},
      {"redis://", "@host:x"},
      {"user:", "@host"},
      {"redis:/user:", "@host"},
      {"redis+unix://:", "@/s?bogus"},
      {"memcached://user:", "@host"},
      {"redis+sentinel://host/main?sentinel_password=", "&bogus=1"},
      {"redis://host?password=", ""},
      {"redis://host?password:", ""},
      {"redis://user:", ""}};
  constexpr std::string_view breakers = "@/?#&=:,%[] ";
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string password = "qz";
    for (auto pieces = random() % 5; pieces > 0; --pieces)
      password += breakers[random() % breakers.size()] + std::string("qz");
    for (const auto& [before, after] : places) {
      // Without a host after it, what follows an '@' is the host by any reading.
      if (before == "redis://user:" && after.empty() && password.find('@') != std::string::npos) continue;
      const std::string url = before + password + after;
      if (refusal(url).find("qz") != std::string::npos) FAIL(url << " gave " << refusal(url));
    }
  }
  CHECK(refusal("redis://user:qz/qz@host").find("%2F") != std::string::npos);
  CHECK(refusal("redis://user:qz?qz@host").find("%3F") != std::string::npos);
}

}  // namespace cachestore::detail
