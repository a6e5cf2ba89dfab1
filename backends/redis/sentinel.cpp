#include "redis/sentinel.hpp"

#include <fmt/format.h>

namespace cachestore::detail::redis {
namespace {

Discovery discovery_of(const RedisConfig& config, Access access) {
  access.role = Role::sentinel;
  access.credentials = config.sentinel_credentials;
  access.database = 0;
  const auto ask = [service = config.service](Link& link, const Endpoint&, Deadline deadline) {
    const Reply& reply = link.call(deadline, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", service);
    if (reply.is(Reply::Type::nil)) {
      throw LinkError("it knows no service of this name; use one that SENTINEL MASTERS lists");
    }
    const std::vector<Reply>& address = reply.as_array(2);
    return Discovery::Answer{.layout = {.primaries = {endpoint_of(address[0].as_string(), address[1].as_string())}}};
  };
  // An old primary claims the role and takes writes for some ten seconds, so only the sentinels can tell. The one
  // that leads a failover names the new primary from its promotion on, well before it announces the switch.
  return {.name = fmt::format("Redis service '{}'", config.service),
          .seeds = config.servers,
          .access = std::move(access),
          .ask = ask,
          .channels = {"+switch-master", "+promoted-slave"}};
}

}  // namespace

Sentinel::Sentinel(const RedisConfig& config, const NodeSettings& settings)
    : Router(discovery_of(config, settings.access), settings) {}

void Sentinel::route(Batch batch, const Routes& routes, Deadline deadline) {
  routes.servers.front()->execute(batch, deadline);
}

// A primary that was replaced meanwhile no longer passes its deletions on, so the new one is swept too.
Outcome Sentinel::sweep_primaries(const Sweep& sweep) {
  std::shared_ptr<Server> swept;
  bool removed_any = false;
  for (;;) {
    std::shared_ptr<Server> primary = directory().routes(after(Deadline::clock::now(), sweep.timeout))->servers.front();
    if (primary == swept) return Outcome(removed_any);
    const Outcome outcome = primary->sweep(sweep);
    if (outcome.failed()) throw LinkError(outcome.error());
    if (outcome) removed_any = true;
    swept = std::move(primary);
  }
}

}  // namespace cachestore::detail::redis
