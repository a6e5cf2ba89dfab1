#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>

#include "support/servers.hpp"

namespace cachestore::test {

/// A new authority, with a certificate for `localhost` and 127.0.0.1 and one for a client. Made by `openssl`.
class Certificates {
 public:
  Certificates();

  /// The PEM file of "ca", "server" or "client".
  [[nodiscard]] std::string certificate(const std::string& name) const { return directory_.file(name + ".crt"); }
  [[nodiscard]] std::string key(const std::string& name) const { return directory_.file(name + ".key"); }

 private:
  void issue(const std::string& name, const Arguments& extra) const;

  TempDirectory directory_;
};

/// A server that clients reach in plain text or, given certificates, by TLS. Its direct commands are always plain.
class RedisNode {
 public:
  RedisNode(const Arguments& extra, const Certificates* tls);

  [[nodiscard]] RedisServer& server() { return server_; }
  /// The port for clients.
  [[nodiscard]] std::uint16_t port() const { return is_tls_ ? tls_port_.number() : server_.port(); }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port()); }

  /// A direct command that throws when the answer is an error.
  RedisReply must(const Arguments& words);

 private:
  bool is_tls_;
  Port tls_port_;
  RedisServer server_;
};

/// One server behind TLS. It asks for a client certificate only with `--tls-auth-clients yes`.
class TlsRedis {
 public:
  explicit TlsRedis(const Arguments& extra = {}) : node_(extra, &certificates_) {}

  /// It has a query already, which names the authority: add parameters with '&'.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::uint16_t port() const { return node_.port(); }
  [[nodiscard]] const Certificates& certificates() const { return certificates_; }
  [[nodiscard]] RedisServer& server() { return node_.server(); }

 private:
  Certificates certificates_;
  RedisNode node_;
};

/// Three primaries with a third of the slots each, in their order. Redis makes a new cluster wait for two seconds, so
/// share one where tests allow it.
class RedisCluster {
 public:
  static constexpr std::size_t primaries = 3;
  static constexpr int slots = 16384;

  /// With certificates, which must outlive it, the cluster speaks TLS.
  explicit RedisCluster(Arguments extra = {}, const Certificates* tls = nullptr);

  /// With no path or query, unless it speaks TLS.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] RedisNode& node(std::size_t index) { return members_.at(index).node; }
  [[nodiscard]] const std::string& id(std::size_t index) const { return members_.at(index).id; }

  /// Each returns the new node's index.
  std::size_t add_empty_primary();
  std::size_t add_replica(std::size_t primary);

  [[nodiscard]] int slot_of(const std::string& key);
  /// The node that says the key's slot is its own.
  [[nodiscard]] std::size_t owner_of(const std::string& key);
  /// Empties every primary.
  void flush();

  // The steps of `redis-cli --cluster reshard`.
  void begin_migration(int slot, std::size_t from, std::size_t to);
  void migrate_keys(int slot, std::size_t from, std::size_t to);
  void end_migration(int slot, std::size_t from, std::size_t to);
  void move_slot(int slot, std::size_t from, std::size_t to);

 private:
  struct Member {
    Member(const Arguments& extra, const Certificates* tls);

    Port bus;
    RedisNode node;
    std::string id;
  };

  void introduce(std::size_t newcomer);
  void await_agreement();

  Arguments extra_;
  const Certificates* tls_;
  std::deque<Member> members_;
};

/// A primary, a replica that is in step, and sentinels that know both as `service`.
class RedisSentinels {
 public:
  static constexpr const char* service = "cache";

  struct Settings {
    std::size_t sentinels = 1;
    std::string password{};           ///< Of the primary and the replica.
    std::string sentinel_password{};  ///< Of the sentinels.
    int down_after_ms = 30'000;
    const Certificates* tls = nullptr;  ///< Must outlive it.
  };

  RedisSentinels() : RedisSentinels(Settings{}) {}
  explicit RedisSentinels(const Settings& settings);

  /// `redis+sentinel://…/cache`, without passwords. It has no query, unless it speaks TLS.
  [[nodiscard]] std::string url() const;
  /// The server that the first sentinel now names, and the other one.
  [[nodiscard]] RedisNode& primary();
  [[nodiscard]] RedisNode& replica() { return &primary() == &servers_.front() ? servers_.back() : servers_.front(); }
  [[nodiscard]] RedisNode& sentinel(std::size_t index = 0) { return sentinels_.at(index); }

  /// Returns once the first sentinel names the replica as the primary.
  void fail_over();

 private:
  const Certificates* tls_;
  TempDirectory directory_;
  std::deque<RedisNode> servers_;
  std::deque<RedisNode> sentinels_;
};

}  // namespace cachestore::test
