// The built-in stores' rigs. CONTRACT_RIG names one: "memory" unless set, and with "+local" for the local tier.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "rig.hpp"
#include "support/redis_topologies.hpp"
#include "support/servers.hpp"

namespace cachestore::contract {
namespace {

class MemoryRig final : public Rig {
 public:
  [[nodiscard]] Abilities abilities() const override { return {.shared = false}; }
  std::unique_ptr<CacheStore> open(const std::string& /*name_space*/, const StoreOptions& options) override {
    return cachestore::open("memory://", options);
  }
  void plant(const std::string& /*key*/, const std::string& /*bytes*/) override { refuse(); }
  std::optional<std::string> peek(const std::string& /*key*/) override { refuse(); }
  void remove(const std::string& /*key*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("a memory store has no other clients"); }
};

// Each deployment has a URL, and knows the servers that may hold a key.
using Holders = std::vector<test::Server*>;

template <class Server>
struct Single {
  Server server;
  [[nodiscard]] std::string url() const { return server.url(); }
  Holders holders(const std::string& /*key*/) { return {&server}; }
};

struct Ring {
  std::array<test::MemcachedServer, 3> servers{test::MemcachedServer(), test::MemcachedServer(),
                                               test::MemcachedServer()};
  [[nodiscard]] std::string url() const {
    return servers[0].url() + ',' + servers[1].address() + ',' + servers[2].address();
  }
  Holders holders(const std::string& /*key*/) { return {&servers[0], &servers[1], &servers[2]}; }
};

struct Cluster : test::RedisCluster {
  Holders holders(const std::string& key) { return {&node(owner_of(key)).server()}; }
};

struct Sentinels : test::RedisSentinels {
  Holders holders(const std::string& /*key*/) { return {&primary().server()}; }
};

struct Tls : test::TlsRedis {
  Holders holders(const std::string& /*key*/) { return {&server()}; }
};

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char byte : text) encoded.append({'%', digits[byte / 16], digits[byte % 16]});
  return encoded;
}

template <class Deployment>
class ServerRig final : public Rig {
 public:
  explicit ServerRig(bool local_tier) : local_tier_(local_tier) {}

  [[nodiscard]] Abilities abilities() const override {
    if (!url_.starts_with("memcached")) return {.local_tier = local_tier_};
    return {.lists_keys = false, .local_tier = local_tier_, .local_ttl = Millis(1000), .max_value_size = 1 << 20};
  }

  std::unique_ptr<CacheStore> open(const std::string& name_space, const StoreOptions& options) override {
    // The long timeout keeps a loaded machine from looking like an outage.
    return cachestore::open(url_ + (url_.find('?') == std::string::npos ? '?' : '&') + "timeout=20s&namespace=" +
                                percent_encoded(name_space) + (local_tier_ ? "&local=16MB" : ""),
                            options);
  }

  void plant(const std::string& key, const std::string& bytes) override {
    for (test::Server* server : deployment_.holders(key)) server->set(key, bytes);
  }

  std::optional<std::string> peek(const std::string& key) override {
    // On a ring, a planted key lingers where the store does not look. The store's own copy is the one that differs.
    std::vector<std::string> copies;
    for (test::Server* server : deployment_.holders(key)) {
      if (auto bytes = server->get(key)) copies.push_back(std::move(*bytes));
    }
    if (copies.empty()) return std::nullopt;
    return std::ranges::min(copies, {}, [&](const std::string& copy) { return std::ranges::count(copies, copy); });
  }

  void remove(const std::string& key) override {
    for (test::Server* server : deployment_.holders(key)) server->erase(key);
  }

 private:
  Deployment deployment_;
  std::string url_ = deployment_.url();
  bool local_tier_;
};

std::unique_ptr<Rig> make_rig(std::string_view name) {
  constexpr std::string_view suffix = "+local";
  const bool local = name.ends_with(suffix);
  if (name == "memory") return std::make_unique<MemoryRig>();
  if (local) name.remove_suffix(suffix.size());
  if (name == "memcached") return std::make_unique<ServerRig<Single<test::MemcachedServer>>>(local);
  if (name == "ring") return std::make_unique<ServerRig<Ring>>(local);
  if (name == "redis") return std::make_unique<ServerRig<Single<test::RedisServer>>>(local);
  if (name == "cluster") return std::make_unique<ServerRig<Cluster>>(local);
  if (name == "sentinel") return std::make_unique<ServerRig<Sentinels>>(local);
  if (name == "tls") return std::make_unique<ServerRig<Tls>>(local);
  throw std::invalid_argument("CONTRACT_RIG names no rig: " + std::string(name));
}

}  // namespace

Rig& rig() {
  const char* const name = std::getenv("CONTRACT_RIG");
  static const std::unique_ptr<Rig> chosen = make_rig(name != nullptr ? name : "memory");
  return *chosen;
}

}  // namespace cachestore::contract
