// Part of the command, not of the library.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "cli/finding.hpp"
#include "config/client.hpp"
#include "config/text.hpp"
#include "redis/backend.hpp"
#include "redis/server_error.hpp"
#include "redis/session.hpp"

namespace cachestore::cli {
namespace {

using namespace detail::redis;
using Level = Finding::Level;

class Examination {
 public:
  Examination(const Endpoint& server, const Access& access)
      : timeout_(access.timeout), role_(access.role), session_(server, access, {deadline(), &cancelled_}) {}

  Finding check_clock() {
    const auto before = std::chrono::system_clock::now();
    const Reply& reply = call("TIME");
    const auto after = std::chrono::system_clock::now();
    if (reply.is(Reply::Type::error)) return {Level::unknown, "clock skew", "TIME is refused"};
    const auto number = [&](std::size_t i) {
      return detail::parse_number<std::uint32_t>(reply.as_array(2)[i].text).value_or(0);
    };
    const auto since_1970 = std::chrono::seconds(number(0)) + std::chrono::microseconds(number(1));
    return judge_clock({before, std::chrono::system_clock::time_point(since_1970), after});
  }

  Finding check_eviction() {
    const Reply& reply = call("INFO", "memory");
    if (reply.is(Reply::Type::error)) return {Level::unknown, "eviction", "INFO is refused"};
    const std::string_view policy = field(reply.text, "maxmemory_policy");
    const std::string_view bound = field(reply.text, "maxmemory");
    const auto warning = [&](std::string_view effect, std::string cure) {
      return Finding{Level::warning, "eviction", fmt::format("{}, {}", policy, effect), std::move(cure)};
    };
    const std::string set_policy = "set maxmemory-policy to allkeys-lfu";
    if (bound == "0") return warning("and no maxmemory, so it grows without bound", "set maxmemory, and " + set_policy);
    if (policy == "noeviction") return warning("so writes fail once memory is full", set_policy);
    if (policy.starts_with("volatile")) return warning("so entries without expires_in are never evicted", set_policy);
    return {Level::ok, "eviction", fmt::format("{} within {}", policy, field(reply.text, "maxmemory_human"))};
  }

  /// Tries each command that the backend sends, in a form that changes nothing. It spoils the session.
  Finding check_permissions(const ClientConfig& client) {
    const std::string prefix = detail::key_prefix(client);
    const std::string probe = fmt::format("{}cachestore-doctor:{}", prefix, std::random_device()());
    std::vector<std::string> rules;
    const auto require = [&](std::string rule, const auto&... command) {
      const Reply& reply = call(command...);
      // A cluster's node checks permissions before it redirects.
      if (!reply.is(Reply::Type::error) || !is_error(reply.text, "NOPERM")) return;
      if (reply.text.find("access") != std::string::npos && rule.starts_with('+')) rule = fmt::format("~{}*", prefix);
      if (std::ranges::find(rules, rule) == rules.end()) rules.push_back(std::move(rule));
    };
    require("+ping", "PING");
    require("+get", "GET", probe);
    require("+mget", "MGET", probe);
    require("+exists", "EXISTS", probe);
    require("+set", "SET", probe, "", "XX");
    require("+unlink", "UNLINK", probe);
    require("+eval", "EVAL", "return 0", 1, probe);
    require("+evalsha", "EVALSHA", std::string(40, '0'), 1, probe);
    require("+scan", "SCAN", 0, "COUNT", 1);
    if (role_ == Role::cluster_node) {
      require("+asking", "ASKING");
      require("+cluster|nodes", "CLUSTER", "NODES");
    }
    if (client.local != 0) {
      require("+client|tracking", "CLIENT", "TRACKING", "OFF");
      require("&__redis__:invalidate +subscribe", "SUBSCRIBE", "__redis__:invalidate");
    }
    if (rules.empty()) return {Level::ok, "permissions", "every command that this URL needs is allowed"};
    const std::string missing = fmt::to_string(fmt::join(rules, " "));
    return {Level::problem, "permissions", "missing " + missing, "ACL SETUSER <user> " + missing};
  }

 private:
  static std::string_view field(std::string_view info, std::string_view name) {
    while (!info.empty()) {
      std::string_view line = detail::take_until(info, '\n');
      if (detail::take_until(line, ':') == name) return detail::trim(line);
    }
    return "";
  }

  [[nodiscard]] Deadline deadline() const { return after(Deadline::clock::now(), timeout_); }

  template <Argument... Arguments>
  const Reply& call(const Arguments&... arguments) {
    return session_.call(deadline(), arguments...);
  }

  Millis timeout_;
  Role role_;
  std::atomic<bool> cancelled_{false};
  Session session_;
};

Findings examine_server(const Endpoint& server, const Access& access, const ClientConfig& client) try {
  Examination examination(server, access);
  return {examination.check_clock(), examination.check_eviction(), examination.check_permissions(client)};
} catch (const LinkError& error) {
  return {{Level::problem, "connection", error.what()}};
}

}  // namespace

Findings examine(const RedisConfig& config) {
  const Access access = access_for(config);
  Findings all;
  for (const Endpoint& server : find_primaries(config)) {
    for (Finding& finding : examine_server(server, access, config.client)) {
      finding.server = name_of(server, access.role);
      all.push_back(std::move(finding));
    }
  }
  return all;
}

}  // namespace cachestore::cli
