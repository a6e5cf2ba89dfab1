#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.hpp"
#include "support/socket.hpp"

namespace cachestore::test {

/// A real server on a loopback port of its own. It listens once constructed; one that cannot start throws.
/// Each direct command uses a new connection, so threads may send them at once.
class Server {
 public:
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  virtual ~Server() = default;

  [[nodiscard]] std::uint16_t port() const { return port_.number(); }
  [[nodiscard]] std::string address() const { return port_.address(); }
  /// Such as `redis://127.0.0.1:6379`, with no path or query.
  [[nodiscard]] std::string url() const { return url_at(port()); }
  /// The same for a proxy's port.
  [[nodiscard]] std::string url_at(std::uint16_t port) const;
  /// Its working directory.
  [[nodiscard]] const TempDirectory& directory() const { return directory_; }
  [[nodiscard]] Process& process() { return process_.value(); }

  void kill() { process().kill(); }
  void pause() { process().pause(); }
  void resume() { process().resume(); }
  /// Kills it if it runs, and starts it empty on the same port.
  void restart();

  // As another client would. The key is the server's own, namespace included.
  virtual void set(const std::string& key, const std::string& bytes) = 0;
  virtual std::optional<std::string> get(const std::string& key) = 0;
  virtual bool erase(const std::string& key) = 0;
  virtual std::vector<std::string> keys() = 0;
  virtual void flush() = 0;

 protected:
  explicit Server(std::string scheme) : scheme_(std::move(scheme)) {}
  void start(Arguments arguments, const Arguments& extra);

 private:
  std::string scheme_;
  Port port_;
  TempDirectory directory_;
  Arguments arguments_;
  std::optional<Process> process_;
};

struct RedisReply {
  char type{};  ///< RESP2's first byte: one of `+-:$*`.
  bool nil = false;
  std::string text{};  ///< A number is in decimal.
  std::vector<RedisReply> elements{};
};

class RedisServer final : public Server {
 public:
  /// A first argument that is no option names a configuration file, as a sentinel needs. Direct commands use the
  /// password that follows `--requirepass`.
  explicit RedisServer(const Arguments& extra = {});

  RedisReply command(const Arguments& words, int database = 0);

  void set(const std::string& key, const std::string& bytes) override;
  std::optional<std::string> get(const std::string& key) override;
  bool erase(const std::string& key) override;
  std::vector<std::string> keys() override;
  void flush() override;

 private:
  std::string password_;
};

class MemcachedServer final : public Server {
 public:
  explicit MemcachedServer(const Arguments& extra = {});

  /// Sends `request` and a CR LF, and returns the whole reply.
  std::string command(const std::string& request);
  /// A number from `stats`.
  std::uint64_t stat(const std::string& name);

  void set(const std::string& key, const std::string& bytes) override;
  std::optional<std::string> get(const std::string& key) override;
  bool erase(const std::string& key) override;
  std::vector<std::string> keys() override;
  void flush() override;
};

}  // namespace cachestore::test
