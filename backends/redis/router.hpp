#pragma once

#include <memory>

#include "platform/fork.hpp"
#include "redis/directory.hpp"

namespace cachestore::detail::redis {

/// A backend whose servers are found out at run time, from the first call in each process on.
class Router : public Backend, public std::enable_shared_from_this<Router> {
 public:
  void execute(Batch batch, Deadline deadline) final;
  Outcome sweep(const Sweep& sweep) final;
  std::unique_ptr<Subscription> watch(std::string_view prefix, Watcher& watcher) final;

  /// Throws `LinkError` while they are unknown.
  std::vector<Endpoint> primaries(Deadline deadline) { return directory().routes(deadline)->layout.primaries; }

 protected:
  Router(const Discovery& discovery, const NodeSettings& settings);

  virtual void route(Batch batch, const Routes& routes, Deadline deadline) = 0;
  /// May throw `LinkError`.
  virtual Outcome sweep_primaries(const Sweep& sweep) = 0;

  Directory& directory() { return directory_.get(); }

 private:
  class Watch;

  Access access_;
  PerProcess<Directory> directory_;
};

/// The address in a server's answer. Throws `LinkError` when `port` is none.
Endpoint endpoint_of(std::string_view host, std::string_view port);

}  // namespace cachestore::detail::redis
