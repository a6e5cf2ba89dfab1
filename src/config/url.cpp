#include "config/url.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include <cachestore/errors.hpp>

#include "config/client.hpp"
#include "config/text.hpp"
#include "config/url_query.hpp"
#include "config/url_syntax.hpp"

namespace cachestore::detail {
namespace {

constexpr std::uint16_t memcached_port = 11211;
constexpr std::uint16_t redis_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;

constexpr std::array<std::pair<std::string_view, std::optional<Duration> Options::*>, 7> default_durations{{
    {"expires_in", &Options::expires_in},
    {"race_condition_ttl", &Options::race_condition_ttl},
    {"stale_if_error", &Options::stale_if_error},
    {"jitter", &Options::jitter},
    {"lock_ttl", &Options::lock_ttl},
    {"wait_timeout", &Options::wait_timeout},
    {"refresh_after", &Options::refresh_after},
}};

Options take_defaults(Query& query, Options defaults) {
  for (const auto& [name, field] : default_durations) {
    const auto duration = query.take_duration(name);
    if (!duration) continue;
    defaults.*field = duration;
    if (field == &Options::expires_in) defaults.expires_at.reset();
  }
  return defaults;
}

ClientConfig take_client(Query& query) {
  ClientConfig client;
  client.name_space = query.take_text("namespace").value_or(client.name_space);
  client.timeout = query.take_duration("timeout").value_or(client.timeout);
  client.pool = query.take_count("pool").value_or(client.pool);
  client.local = query.take_size("local").value_or(client.local);
  client.local_ttl = query.take_duration("local_ttl");
  validate(client);
  return client;
}

/// The path without the slashes at its ends.
std::string_view inner_path(const UrlParts& url) {
  std::string_view path = url.path;
  take(path, 1);
  if (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::vector<Endpoint> servers(const UrlParts& url, std::uint16_t default_port) {
  std::vector<Endpoint> endpoints;
  if (!url.scheme.ends_with("+unix")) {
    endpoints = parse_hosts(url.hosts, default_port);
  } else if (url.hosts.empty() && !inner_path(url).empty()) {
    endpoints = {{.path = percent_decode(url.path, "a path")}};
  } else {
    refuse_url(fmt::format("a socket's path goes after three slashes, as in {}:///run/cache.sock", url.scheme));
  }
  validate(endpoints);
  return endpoints;
}

MemoryConfig memory_config(const UrlParts& url, Query& query) {
  if (url.userinfo || !url.hosts.empty() || !inner_path(url).empty()) {
    refuse_url(fmt::format("{0}:// takes no host or path; parameters follow '?', as in {0}://?size=64MB", url.scheme));
  }
  // These have no effect, so that a test can swap the scheme and keep the query.
  take_client(query);
  MemoryConfig config;
  config.size = query.take_size("size").value_or(config.size);
  config.max_entries = query.take_count("max_entries");
  return config;
}

constexpr std::string_view no_memcached_tls =
    "asks for TLS, which libmemcached lacks; use a local TLS proxy, or rediss://";
constexpr std::string_view no_memcached_sasl =
    "asks for SASL, which memcached's text protocol lacks; use a private network, or Redis";

MemcachedConfig memcached_config(const UrlParts& url, Query& query) {
  if (url.userinfo) refuse_url(fmt::format("a user or password {}", no_memcached_sasl));
  MemcachedConfig config{servers(url, memcached_port), take_client(query)};
  if (config.servers.front().path.empty() && !inner_path(url).empty()) {
    refuse_url("memcached has no databases, so the URL takes no path; use ?namespace=");
  }
  for (const std::string_view prefix : {"tls", "ssl"}) query.refuse(prefix, no_memcached_tls);
  for (const std::string_view prefix : {"sasl", "user", "password"}) query.refuse(prefix, no_memcached_sasl);
  return config;
}

TlsConfig take_tls(Query& query) {
  TlsConfig tls{.ca_file = query.take_text("tls_ca_file").value_or(""),
                .cert_file = query.take_text("tls_cert_file").value_or(""),
                .key_file = query.take_text("tls_key_file").value_or(""),
                .server_name = query.take_text("tls_server_name").value_or("")};
  if (tls.cert_file.empty() && !tls.key_file.empty()) refuse_url("tls_key_file needs tls_cert_file");
  return tls;
}

int take_database(std::string_view path, Query& query) {
  const auto parameter = query.take_text("db");
  if (parameter && !path.empty()) refuse_url("the database is given both in the path and by db=");
  if (!parameter && path.empty()) return 0;
  const int database = parse_number<int>(parameter ? *parameter : path).value_or(-1);
  if (database < 0) refuse_url("the database must be a number, as in redis://host:6379/0");
  return database;
}

RedisConfig redis_config(const UrlParts& url, Query& query) {
  using Topology = RedisConfig::Topology;
  RedisConfig config;
  if (url.scheme.ends_with("+cluster")) config.topology = Topology::cluster;
  if (url.scheme.ends_with("+sentinel")) config.topology = Topology::sentinel;
  config.servers = servers(url, config.topology == Topology::sentinel ? sentinel_port : redis_port);
  if (config.topology == Topology::single && config.servers.size() > 1) {
    refuse_url("several hosts need redis+cluster:// or redis+sentinel://");
  }
  if (url.userinfo) config.credentials = parse_userinfo(*url.userinfo);

  std::string_view path = config.servers.front().path.empty() ? inner_path(url) : "";
  if (config.topology == Topology::sentinel) {
    config.service = percent_decode(take_until(path, '/'), "a service name");
    if (config.service.empty()) refuse_url("the service name is missing, as in redis+sentinel://host:26379/service/0");
    config.sentinel_credentials = {query.take_text("sentinel_user").value_or(""),
                                   query.take_text("sentinel_password").value_or("")};
  }
  config.database = take_database(path, query);
  if (config.topology == Topology::cluster && config.database != 0) {
    refuse_url("a cluster has only database 0; use ?namespace=");
  }

  config.client = take_client(query);
  if (url.scheme.starts_with("rediss")) {
    config.tls = take_tls(query);
  } else {
    for (const std::string_view prefix : {"tls", "ssl"}) query.refuse(prefix, "needs TLS, which rediss:// turns on");
  }
  if (config.topology != Topology::sentinel) query.refuse("sentinel_", "needs redis+sentinel://");
  return config;
}

decltype(StoreUrl::store) store_config(const UrlParts& url, Query& query) {
  const std::string& scheme = url.scheme;
  if (scheme == "memory") return memory_config(url, query);
  if (scheme == "null") {
    memory_config(url, query);
    return NullConfig{};
  }
  if (scheme == "memcached" || scheme == "memcached+unix") return memcached_config(url, query);
  for (const std::string_view redis :
       {"redis", "rediss", "redis+unix", "redis+cluster", "rediss+cluster", "redis+sentinel", "rediss+sentinel"}) {
    if (scheme == redis) return redis_config(url, query);
  }
  if (scheme == "memcacheds" || scheme == "memcached+tls" || scheme == "memcached+ssl") {
    refuse_url(fmt::format("{}:// {}", scheme, no_memcached_tls));
  }
  refuse_url(
      fmt::format("scheme '{:.32}' is unknown; use memory, null, memcached, memcached+unix, redis, rediss, "
                  "redis+unix, redis+cluster, rediss+cluster, redis+sentinel or rediss+sentinel",
                  scheme));
}

}  // namespace

StoreUrl parse_url(std::string_view url, const Options& defaults) {
  const UrlParts parts = split_url(url);
  try {
    Query query(parts.query);
    StoreUrl parsed{.defaults = take_defaults(query, defaults)};
    parsed.store = store_config(parts, query);
    query.refuse_unknown();
    return parsed;
  } catch (const ConfigError&) {
    // What looks like the query may be the rest of a password, so even a parameter's name is not shown.
    if (contains(parts.query, '@')) refuse_url("write '?' in a password as %3F, and '@' in a parameter as %40");
    throw;
  }
}

}  // namespace cachestore::detail
