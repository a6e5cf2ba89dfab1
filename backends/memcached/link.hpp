#pragma once

#include <memory>
#include <string>

#include <cachestore/config.hpp>

#include "layers/pool.hpp"
#include "memcached/client.hpp"
#include "memcached/knowledge.hpp"
#include "memcached/reader.hpp"
#include "memcached/writer.hpp"

namespace cachestore::detail::memcached {

/// One connection to a memcached.
class Link final : public Connection {
 public:
  /// What the links to one server have in common.
  struct Shared {
    Endpoint endpoint;
    std::string name;
    std::string prefix;
    Millis timeout;
    Knowledge knowledge{record_wire_keys(prefix).size()};
  };

  Link(Shared& shared, Watchdog& watchdog) : shared_(shared), watchdog_(watchdog) {}

  Ending exchange(Batch batch, Deadline deadline) override;

 private:
  struct Session {
    Session(Shared& shared, const Endpoint& address, Watchdog& watchdog)
        : client(address, shared.timeout, watchdog), reader(client, shared.knowledge, shared.prefix) {}

    Client client;
    Reader reader;
    Writer writer{client, reader};
  };

  Ending attempt(Batch batch, Deadline deadline);
  void connect(Deadline deadline);
  void run(Batch batch, Deadline deadline);

  Shared& shared_;
  Watchdog& watchdog_;
  std::unique_ptr<Session> session_;
};

}  // namespace cachestore::detail::memcached
