#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <cachestore/config.hpp>

#include "redis/link.hpp"

namespace cachestore::detail::redis {

/// What a server is expected to be.
enum class Role : std::uint8_t {
  standalone,
  primary,  ///< Standalone, and no replica: what the sentinels name.
  cluster_node,
  sentinel,
};

/// All but the address that it takes to talk to a server.
struct Access {
  Role role;
  Credentials credentials;
  int database;
  std::shared_ptr<const TlsContext> tls;
  Millis timeout;
};

/// A link that is logged in, on its database, to a server in the expected role.
class Session : public Link {
 public:
  Session(const Endpoint& endpoint, const Access& access, Patience patience);

  /// The server's number for this connection; 0 when it does not tell.
  [[nodiscard]] std::int64_t id() const { return id_; }

 private:
  void shake_hands(const Access& access, Deadline deadline);
  void check_greeting(const Reply& greeting, Role role);

  std::int64_t id_ = 0;
};

/// A server's name in messages.
std::string name_of(const Endpoint& endpoint, Role role);

/// A message that says which server `cause` concerns.
std::string blame(const Endpoint& endpoint, Role role, std::string_view cause);

}  // namespace cachestore::detail::redis
