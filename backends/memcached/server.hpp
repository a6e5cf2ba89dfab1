#pragma once

#include <memory>
#include <string>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "layers/pool.hpp"
#include "memcached/link.hpp"

namespace cachestore::detail::memcached {

/// One memcached, through a pool of connections.
class Server final : public Backend {
 public:
  Server(const Endpoint& endpoint, const ClientConfig& config, std::shared_ptr<PerProcess<Watchdog>> watchdog);

  [[nodiscard]] Traits traits() const override { return {.ordered = true}; }
  void execute(Batch batch, Deadline deadline) override { pool_.execute(batch, deadline); }
  Outcome sweep(const Sweep& sweep) override;

  /// For messages.
  [[nodiscard]] const std::string& name() const { return shared_.name; }

 private:
  std::shared_ptr<PerProcess<Watchdog>> watchdog_;
  Link::Shared shared_;
  Pool pool_;
};

}  // namespace cachestore::detail::memcached
