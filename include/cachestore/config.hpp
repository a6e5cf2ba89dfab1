#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cachestore/time.hpp>

namespace cachestore {

/// The bounds of a `MemoryStore`.
struct MemoryConfig {
  /// In bytes, counting keys, values and bookkeeping.
  std::size_t size = std::size_t{64} << 20;
  /// No bound when left out.
  std::optional<std::size_t> max_entries{};
};

/// Where a server listens: a host name or address with a port, or else a Unix socket's path.
struct Endpoint {
  std::string host{};  ///< An IPv6 address goes without brackets.
  std::uint16_t port{};
  std::string path{};

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// What every store on a server takes.
struct ClientConfig {
  /// Keys are `name_space:key` on the server. Empty gives bare keys, and rules out `clear` and `erase_matched`.
  std::string name_space = "cachestore";
  /// What one call may lose to an unresponsive server, pool wait and connect included.
  Duration timeout = std::chrono::seconds(1);
  /// The most connections to each server.
  std::size_t pool = 8;
  /// The size of the local tier in bytes; 0 turns it off.
  std::size_t local = 0;
  /// The longest that the local tier keeps a copy. When left out: 1 s, or no bound where the server tells of changes.
  std::optional<Duration> local_ttl{};
};

struct MemcachedConfig {
  /// One server, or a consistent-hash ring whose order does not matter.
  std::vector<Endpoint> servers{{.host = "127.0.0.1", .port = 11211}};
  ClientConfig client{};
};

struct Credentials {
  std::string user{};  ///< Empty for the default user.
  std::string password{};
};

/// The server's certificate and host name are always verified.
struct TlsConfig {
  std::string ca_file{};      ///< The system's authorities when empty.
  std::string cert_file{};    ///< A client certificate chain, in PEM.
  std::string key_file{};     ///< Its key; looked for in `cert_file` when empty.
  std::string server_name{};  ///< The name to verify; the host connected to when empty.
};

struct RedisConfig {
  enum class Topology : std::uint8_t { single, cluster, sentinel };

  Topology topology = Topology::single;
  /// The server, any nodes of the cluster, or the sentinels.
  std::vector<Endpoint> servers{{.host = "127.0.0.1", .port = 6379}};
  Credentials credentials{};
  int database = 0;
  /// The name under which the sentinels know the primary.
  std::string service{};
  Credentials sentinel_credentials{};
  std::optional<TlsConfig> tls{};
  ClientConfig client{};
};

}  // namespace cachestore
