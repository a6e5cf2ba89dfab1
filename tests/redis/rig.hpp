#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "support/catch.hpp"
#include "support/fault_proxy.hpp"
#include "support/redis_topologies.hpp"

namespace cachestore::test {

using namespace std::literals;
using Kind = Operation::Kind;

inline Endpoint loopback(std::uint16_t port) { return {.host = "127.0.0.1", .port = port}; }

/// These wait as long as a loaded machine may need.
RedisConfig config_for(std::uint16_t port);
RedisConfig config_for(RedisCluster& cluster);
RedisConfig config_for(RedisSentinels& sentinels);

/// The backend, without a store's policy above it.
class Client {
 public:
  explicit Client(const RedisConfig& config);
  explicit Client(const Server& server) : Client(config_for(server.port())) {}

  [[nodiscard]] Backend& backend() const { return *backend_; }

  std::vector<Operation> run_all(std::vector<Operation> operations) const;
  Operation run(const Operation& operation) const { return run_all({operation}).front(); }

  Operation get(std::string_view key) const { return run({.kind = Kind::get, .key = key}); }
  Operation put(std::string_view key, std::string_view value) const {
    return run({.kind = Kind::put, .key = key, .value = value});
  }
  Operation ping() const { return run({.kind = Kind::ping}); }
  Outcome sweep(Sweep sweep) const;

  /// One operation of this kind for each key. A put stores the key as its value.
  std::vector<Operation> run_each(Kind kind, const std::vector<std::string>& keys) const;

 private:
  Millis timeout_;
  std::shared_ptr<Backend> backend_;
};

/// Why a first ping with this configuration fails; empty when it does not.
std::string first_error(const RedisConfig& config);

std::vector<std::string> numbered_keys(const std::string& prefix, std::size_t count);
std::size_t count_of(const std::vector<Operation>& operations, Status status);
/// How many of the gets found their own key as the value.
std::size_t count_own_values(const std::vector<Operation>& gets);

/// Watches a prefix, and remembers what it is told.
class Listener final : private Watcher {
 public:
  Listener(const Client& client, std::string_view prefix) : subscription_(client.backend().watch(prefix, *this)) {}

  // Each waits for it, and is false when it does not come.
  [[nodiscard]] bool watches(int times = 1) const;
  [[nodiscard]] bool hears_of(const std::string& key) const;
  [[nodiscard]] bool loses(std::string_view cause) const;

  [[nodiscard]] bool is_watching() const;
  [[nodiscard]] int times_watching() const;
  [[nodiscard]] std::set<std::string> keys() const;

 private:
  void watching() override;
  void changed(std::string_view key) override;
  void lost(std::string_view cause) override;

  mutable std::mutex mutex_;
  bool is_watching_ = false;
  int times_watching_ = 0;
  std::set<std::string> keys_;
  std::string causes_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace cachestore::test

#define CHECK_MENTIONS(text, part)                          \
  do {                                                      \
    const std::string whole_text = (text);                  \
    INFO(whole_text);                                       \
    CHECK(whole_text.find(part) != std::string_view::npos); \
  } while (false)
