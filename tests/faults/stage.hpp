#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <vector>

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"
#include "support/fault_proxy.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

using namespace std::literals;

enum class ServerKind : std::uint8_t { redis, memcached };

struct Setup {
  ServerKind server;
  bool local_tier;

  [[nodiscard]] bool is_redis() const { return server == ServerKind::redis; }
  friend std::ostream& operator<<(std::ostream& out, const Setup& setup);
};

/// Each server, with the local tier off and on. Arguments narrow that down.
Catch::Generators::GeneratorWrapper<Setup> setups(std::optional<ServerKind> server = {},
                                                  std::optional<bool> local_tier = {});

/// For a store that must run into its timeout. A loaded machine may hit it too, so prepare such a store's calls with
/// `eventually`.
inline constexpr std::string_view impatient = "timeout=200ms";

class EventLog {
 public:
  [[nodiscard]] StoreOptions options();
  [[nodiscard]] std::size_t count(Event::Kind kind) const;
  /// Every message, in lower case.
  [[nodiscard]] std::string text() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Event> events_;
};

/// A real server, a store that reaches it through a fault proxy, and a peer that reaches it directly.
class Stage {
 public:
  /// `query` is for the store's URL.
  explicit Stage(Setup setup, std::string_view query = "", const Arguments& server_arguments = {});

  /// The URL through the proxy. The timeout is long unless `query` sets one.
  [[nodiscard]] std::string url(std::string_view query = "") const;
  /// Waits until the store is in touch with the server, and its local tier, if any, is in use.
  void settle();
  /// Waits until the local tier answers for the key.
  void hold_locally(const std::string& key);
  RedisServer& redis() { return dynamic_cast<RedisServer&>(*server); }

  Setup setup;
  std::unique_ptr<Server> server;
  FaultProxy proxy;
  EventLog events;
  std::unique_ptr<CacheStore> peer;  ///< Has no local tier, so it shows what the server holds.
  std::unique_ptr<CacheStore> store;

 private:
  Catch::ScopedMessage description_;
};

/// A block that returns `value`.
inline auto returning(std::string value) {
  return [value = std::move(value)] { return value; };
}

/// For a forked child, where Catch2's assertions do not work. Throws unless `holds`.
void expect(bool holds, const char* what);

}  // namespace cachestore::test
