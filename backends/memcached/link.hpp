#pragma once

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

  Link(Shared& shared, Watchdog& watchdog);

  Ending exchange(Batch batch, Deadline deadline) override;

 private:
  Shared& shared_;
  Client client_;
  Reader reader_{client_, shared_.knowledge, shared_.prefix};
  Writer writer_{client_, reader_};
};

}  // namespace cachestore::detail::memcached
