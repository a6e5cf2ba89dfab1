#include "config/client.hpp"

#include <fmt/format.h>
#include <sys/un.h>

#include <cachestore/errors.hpp>

namespace cachestore::detail {
namespace {

constexpr std::size_t max_namespace_size = 1024;
constexpr std::size_t max_pool = 1024;
constexpr std::size_t min_local = 4096;

void require(bool holds, std::string_view rule) {
  if (!holds) throw ConfigError(fmt::format("cachestore: {}", rule));
}

}  // namespace

std::string describe(const Endpoint& endpoint) {
  if (!endpoint.path.empty()) return endpoint.path;
  if (endpoint.host.find(':') != std::string::npos) return fmt::format("[{}]:{}", endpoint.host, endpoint.port);
  return fmt::format("{}:{}", endpoint.host, endpoint.port);
}

std::string key_prefix(const ClientConfig& config) { return config.name_space.empty() ? "" : config.name_space + ':'; }

void validate(const ClientConfig& config) {
  require(config.name_space.size() <= max_namespace_size,
          fmt::format("namespace must be at most {} bytes", max_namespace_size));
  require(config.timeout.millis() > Millis(0), "timeout must be more than zero");
  require(config.pool >= 1 && config.pool <= max_pool, fmt::format("pool must be from 1 to {}", max_pool));
  require(config.local == 0 || config.local >= min_local, "local is a size, such as 64MB, and must be at least 4KB");
  require(!config.local_ttl || config.local_ttl->millis() > Millis(0), "local_ttl must be more than zero");
}

void validate(const std::vector<Endpoint>& servers) {
  require(!servers.empty(), "no server is given");
  for (const Endpoint& server : servers) {
    require(server.host.empty() != server.path.empty(), "a server needs either a host or a socket's path");
    require(server.host.empty() || server.port != 0, "a server's port must be from 1 to 65535");
    require(server.path.size() < sizeof(sockaddr_un::sun_path),
            fmt::format("a socket's path must be shorter than {} bytes", sizeof(sockaddr_un::sun_path)));
    require((server.host + server.path).find('\0') == std::string::npos, "a server's name cannot hold a NUL byte");
  }
}

}  // namespace cachestore::detail
