#include "redis/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <cachestore/errors.hpp>

#include "config/client.hpp"
#include "layers/replay.hpp"
#include "redis/cluster.hpp"
#include "redis/node.hpp"
#include "redis/scripts.hpp"
#include "redis/sentinel.hpp"
#include "redis/tracker.hpp"

namespace cachestore::detail {
namespace redis {
namespace {

using Topology = RedisConfig::Topology;

class SingleServer final : public Server {
 public:
  SingleServer(const Endpoint& endpoint, const NodeSettings& settings)
      : Server(endpoint, settings), access_(settings.access) {}

  std::unique_ptr<Subscription> watch(std::string_view prefix, Watcher& watcher) override {
    return start_watching(watcher, [&] {
      auto tracker = std::make_unique<Tracker>(access_, prefix, watcher);
      tracker->follow({node().endpoint()}, "");
      return tracker;
    });
  }

 private:
  Access access_;
};

void require(bool holds, std::string_view rule) {
  if (!holds) throw ConfigError(fmt::format("cachestore: {}", rule));
}

void validate_redis(const RedisConfig& config) {
  validate(config.client);
  validate(config.servers);
  const bool has_socket = std::ranges::any_of(config.servers, [](const Endpoint& each) { return !each.path.empty(); });
  const bool is_sentinel = config.topology == Topology::sentinel;
  require(config.database >= 0, "the database's number cannot be negative");
  require(!config.tls || !has_socket, "Redis has no TLS on a Unix socket");
  require(config.topology != Topology::single || config.servers.size() == 1,
          "redis:// takes one server; for several, use redis+cluster:// or redis+sentinel://");
  require(config.topology != Topology::cluster || config.database == 0, "a Redis cluster has only database 0");
  require(config.topology != Topology::cluster || !has_socket, "a Redis cluster is reached by host and port");
  require(!is_sentinel || !config.service.empty(),
          "Sentinel needs the service's name, as in redis+sentinel://host:26379/service");
  require(is_sentinel || (config.service.empty() && config.sentinel_credentials.user.empty() &&
                          config.sentinel_credentials.password.empty()),
          "a service, sentinel_user and sentinel_password are only for redis+sentinel://");
}

Role role_in(Topology topology) {
  if (topology == Topology::cluster) return Role::cluster_node;
  return topology == Topology::sentinel ? Role::primary : Role::standalone;
}

std::shared_ptr<Backend> make_topology(const RedisConfig& config, const std::shared_ptr<Reporter>& reporter) {
  const NodeSettings settings{.access = access_for(config), .pool = config.client.pool, .reporter = reporter};
  if (config.topology == Topology::cluster) return std::make_shared<Cluster>(config.servers, settings);
  if (config.topology == Topology::sentinel) return std::make_shared<Sentinel>(config, settings);
  return std::make_shared<SingleServer>(config.servers.front(), settings);
}

}  // namespace

Access access_for(const RedisConfig& config) {
  return {.role = role_in(config.topology),
          .credentials = config.credentials,
          .database = config.database,
          .tls = config.tls ? std::make_shared<TlsContext>(*config.tls) : nullptr,
          .timeout = config.client.timeout.millis()};
}

std::vector<Endpoint> find_primaries(const RedisConfig& config) {
  if (config.topology == Topology::single) return config.servers;
  const auto router =
      std::static_pointer_cast<Router>(make_topology(config, std::make_shared<Reporter>([](const Event&) {})));
  return router->primaries(after(Deadline::clock::now(), config.client.timeout.millis()));
}

}  // namespace redis

std::shared_ptr<Backend> make_redis_backend(const RedisConfig& config, std::shared_ptr<Reporter> reporter) {
  redis::validate_redis(config);
  redis::prepare_scripts();
  std::shared_ptr<Backend> topology = redis::make_topology(config, reporter);
  const Replay::Settings settings{.prefix = key_prefix(config.client), .timeout = config.client.timeout.millis()};
  return std::make_shared<Replay>(std::move(topology), settings, std::move(reporter));
}

}  // namespace cachestore::detail
