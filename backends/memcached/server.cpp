#include "memcached/server.hpp"

#include <array>
#include <utility>

#include "config/client.hpp"
#include "memcached/envelope.hpp"

namespace cachestore::detail::memcached {
namespace {

// Reads and changes take separate round trips, so they do not mix. Changes that travel together are confirmed by
// reading back, which cannot tell one that was applied and then overwritten from one that lost. A lease can bear that
// doubt; a counter or `unless_exist` needs the server's own verdict.
int party_of(const Operation& operation) {
  if (operation.kind == Operation::Kind::get) return 1;
  if (operation.kind == Operation::Kind::ping) return Pool::alone;
  const bool bears_doubt = operation.condition == Condition::none || operation.condition == Condition::ends_with;
  return bears_doubt || operation.pinned ? 2 : Pool::alone;
}

}  // namespace

Server::Server(const Endpoint& endpoint, const ClientConfig& config, std::shared_ptr<PerProcess<Watchdog>> watchdog)
    : watchdog_(std::move(watchdog)),
      shared_{.endpoint = endpoint,
              .name = "memcached " + describe(endpoint),
              .prefix = key_prefix(config),
              .timeout = config.timeout.millis()},
      pool_({.server = shared_.name,
             .size = config.pool,
             .timeout = shared_.timeout,
             .connect = [this] { return std::make_unique<Link>(shared_, watchdog_->get()); },
             .party_of = party_of}) {}

Outcome Server::sweep(const Sweep& sweep) {
  if (sweep.prefix.empty()) return Outcome::failure("memcached can only clear a namespace, and this store has none");
  const std::string key = record_key(sweep.prefix);
  const std::string record = new_record(RecordCause::clear);
  Operation replace{.kind = Operation::Kind::put, .key = key, .value = record, .raw = true};
  Operation read_records{.kind = Operation::Kind::ping};
  execute(std::array{&replace, &read_records}, after(std::chrono::steady_clock::now(), sweep.timeout));
  return replace.confirmed() ? Outcome(true) : Outcome::failure(replace.error);
}

}  // namespace cachestore::detail::memcached
