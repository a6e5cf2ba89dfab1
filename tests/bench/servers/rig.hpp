#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/cachestore.hpp>

#include "bench/harness.hpp"
#include "support/servers.hpp"

namespace cachestore::bench {

/// hiredis or libmemcached on one connection, used as their own examples show. Values are copied into strings.
class RawClient {
 public:
  virtual ~RawClient() = default;
  virtual std::string get(const std::string& key) = 0;
  virtual std::vector<std::string> get_many(std::span<const std::string> keys) = 0;
  virtual void set(const std::string& key, const std::string& value) = 0;
};

struct Rig {
  std::string name;
  std::string client_name;
  std::unique_ptr<test::Server> server;
  std::function<std::unique_ptr<RawClient>(std::uint16_t port)> connect;

  [[nodiscard]] bool is_redis() const { return name == "Redis"; }
  [[nodiscard]] std::unique_ptr<CacheStore> open(const std::string& query = "") const {
    return cachestore::open(server->url() + query);
  }
};

Rig redis_rig();
/// Calls `run` with Redis, and then with memcached.
void on_each_server(const std::function<void(Rig&)>& run);

/// Keys with one value, stored both as entries and as a raw client's plain values.
struct Dataset {
  Dataset(const Rig& rig, CacheStore& store, std::size_t count, std::size_t value_size);

  /// Threads walk the keys from different places.
  [[nodiscard]] std::size_t pick(int thread, std::size_t call) const {
    return (call + static_cast<std::size_t>(thread) * 61) % keys.size();
  }

  std::vector<std::string> keys;
  std::vector<std::string> raw_keys;  ///< As long as the keys are on the server.
  std::string value;
};

std::vector<std::string> numbered_keys(std::string_view prefix, std::size_t count);

/// Bytes that do not compress.
std::string noise(std::size_t size);

/// A `fetch` that throws unless it hits, so that no failure passes for speed.
std::string fetch_hit(CacheStore& store, const std::string& key);

Contender fetch_hits(std::string name, CacheStore& store, const Dataset& data, Load load);
Contender raw_gets(const Rig& rig, std::uint16_t port, const Dataset& data, Load load);

}  // namespace cachestore::bench
