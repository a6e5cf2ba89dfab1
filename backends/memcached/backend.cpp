#include "memcached/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <cachestore/errors.hpp>

#include "config/client.hpp"
#include "layers/breaker.hpp"
#include "layers/replay.hpp"
#include "memcached/ring.hpp"
#include "memcached/server.hpp"

namespace cachestore::detail {
namespace {

using memcached::Ring;
using memcached::Watchdog;

/// Sorted and without repeats, so that every way to list the same servers gives the same ring.
std::vector<Endpoint> ring_members(std::vector<Endpoint> servers) {
  validate(servers);
  constexpr std::size_t max_host_size = 253;
  for (Endpoint& server : servers) {
    if (server.host.size() > max_host_size) {
      throw ConfigError(fmt::format("cachestore: a host name must be at most {} bytes", max_host_size));
    }
    std::ranges::transform(server.host, server.host.begin(),
                           [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  }
  std::ranges::sort(servers, {}, [](const Endpoint& at) { return std::tie(at.host, at.port, at.path); });
  servers.erase(std::unique(servers.begin(), servers.end()), servers.end());
  if (servers.size() > Ring::max_servers) {
    throw ConfigError(fmt::format("cachestore: a memcached ring holds at most {} servers", Ring::max_servers));
  }
  return servers;
}

}  // namespace

std::shared_ptr<Backend> make_memcached_backend(const MemcachedConfig& config,
                                                const std::shared_ptr<Reporter>& reporter) {
  validate(config.client);
  const std::vector<Endpoint> endpoints = ring_members(config.servers);
  const Millis timeout = config.client.timeout.millis();
  const auto watchdog =
      std::make_shared<PerProcess<Watchdog>>([timeout] { return std::make_unique<Watchdog>(timeout); });
  const Replay::Settings replay{.prefix = key_prefix(config.client), .timeout = timeout};

  std::vector<std::shared_ptr<Backend>> servers;
  for (const Endpoint& endpoint : endpoints) {
    const auto server = std::make_shared<memcached::Server>(endpoint, config.client, watchdog);
    auto breaker = std::make_shared<Breaker>(server, server->name(), timeout, reporter);
    servers.push_back(std::make_shared<Replay>(std::move(breaker), replay, reporter));
  }
  if (servers.size() == 1) return servers.front();
  return std::make_shared<Ring>(endpoints, std::move(servers));
}

}  // namespace cachestore::detail
