#include "redis/session.hpp"

#include <fmt/format.h>

#include "config/client.hpp"
#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

std::string_view credentials_place(Role role) {
  return role == Role::sentinel ? "sentinel_user and sentinel_password" : "the URL's user and password";
}

// An unforeseen error may quote the password, so only those that are known not to are passed on.
void check_login(const Reply& reply, Role role) {
  if (!reply.is(Reply::Type::error)) return reply.expect(Reply::Type::status);
  if (is_outage(reply.text)) throw LinkError(explain_error(reply.text));
  std::string_view cause = "it refused AUTH";
  if (is_error(reply.text, "WRONGPASS")) cause = "WRONGPASS: wrong user or password, or the user is disabled";
  if (is_error(reply.text, "ERR AUTH")) cause = "a password was given, but it has none";
  throw LinkError(fmt::format("authentication failed: {}; check {}", cause, credentials_place(role)));
}

void check_mode(std::string_view mode, Role role) {
  std::string_view wanted = "standalone";
  if (role == Role::cluster_node) wanted = "cluster";
  if (role == Role::sentinel) wanted = "sentinel";
  if (mode == wanted) return;
  if (mode == "cluster") throw LinkError("it is a node of a cluster; use redis+cluster://");
  if (mode == "sentinel") throw LinkError("it is a sentinel; use redis+sentinel://host:port/service");
  throw LinkError(fmt::format("it is a single server, and no {}; use redis://", wanted));
}

}  // namespace

Session::Session(const Endpoint& endpoint, const Access& access, Patience patience)
    : Link(endpoint, access.tls.get(), access.timeout, patience) {
  try {
    shake_hands(access, patience.deadline);
  } catch (const LinkError& error) {
    if (error.kind() != LinkError::Kind::closed || was_answered()) throw;
    throw LinkError(access.tls ? "it closed the new connection; if it asks for a client certificate, set "
                                 "tls_cert_file and tls_key_file to one that it trusts"
                               : "it closed the new connection; if it expects TLS, use rediss://");
  }
}

// Nothing else rides along: after a refused AUTH or SELECT it would run as another user, or in another database.
void Session::shake_hands(const Access& access, Deadline deadline) {
  const auto& [user, password] = access.credentials;
  Request request;
  if (!user.empty()) {
    request.command("AUTH", user, password);
  } else if (!password.empty()) {
    request.command("AUTH", password);
  }
  request.command("HELLO", 2);
  if (access.database != 0) request.command("SELECT", access.database);
  send(request, deadline);

  if (!user.empty() || !password.empty()) check_login(receive(), access.role);
  check_greeting(receive(), access.role);
  if (access.database == 0) return;
  const Reply& selected = receive();
  if (selected.is(Reply::Type::error)) {
    throw LinkError(fmt::format("cannot select database {}: {}", access.database, explain_error(selected.text)));
  }
  selected.expect(Reply::Type::status);
}

// HELLO needs no permission. Proxies may not know it, and are then taken on trust.
void Session::check_greeting(const Reply& greeting, Role role) {
  if (greeting.is(Reply::Type::error)) {
    if (is_error(greeting.text, "NOAUTH")) {
      throw LinkError(fmt::format("NOAUTH: authentication is required; set {}", credentials_place(role)));
    }
    if (!is_outage(greeting.text)) return;
  }
  const std::vector<Reply>& fields = greeting.as_array();
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string& name = fields[i].text;
    const Reply& value = fields[i + 1];
    if (name == "id") id_ = value.integer;
    if (name == "mode") check_mode(value.text, role);
    if (name == "role" && role == Role::primary && value.text != "master") {
      throw LinkError("the sentinels name it as the primary, but it is a replica");
    }
  }
}

std::string name_of(const Endpoint& endpoint, Role role) {
  return fmt::format("{} {}", role == Role::sentinel ? "Sentinel" : "Redis", describe(endpoint));
}

std::string blame(const Endpoint& endpoint, Role role, std::string_view cause) {
  return fmt::format("{}: {}", name_of(endpoint, role), cause);
}

}  // namespace cachestore::detail::redis
