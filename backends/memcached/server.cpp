#include "memcached/server.hpp"

#include <array>
#include <utility>

#include "config/client.hpp"
#include "memcached/envelope.hpp"

namespace cachestore::detail::memcached {

Server::Server(const Endpoint& endpoint, const ClientConfig& config, std::shared_ptr<PerProcess<Watchdog>> watchdog)
    : watchdog_(std::move(watchdog)),
      shared_{.endpoint = endpoint,
              .name = "memcached " + describe(endpoint),
              .prefix = key_prefix(config),
              .timeout = config.timeout.millis()},
      // Changes stay apart, as only one that travels alone gets the server's own verdict, which counters need.
      pool_({.server = shared_.name,
             .size = config.pool,
             .timeout = shared_.timeout,
             .combines_changes = false,
             .connect = [this] { return std::make_unique<Link>(shared_, watchdog_->get()); }}) {}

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
