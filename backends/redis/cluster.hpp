#pragma once

#include <vector>

#include "layers/fanout.hpp"
#include "redis/router.hpp"

namespace cachestore::detail::redis {

/// Sends each operation to the primary of its key's slot, and after it when the slot moves.
class Cluster final : public Router {
 public:
  Cluster(const std::vector<Endpoint>& seeds, const NodeSettings& settings);

  [[nodiscard]] Traits traits() const override { return redis_traits(false); }

 private:
  using Shares = std::vector<Fanout::Share>;

  void route(Batch batch, const Routes& routes, Deadline deadline) override;
  Outcome sweep_primaries(const Sweep& sweep) override;

  void ping(Operation& ping, const Routes& routes, Deadline deadline);
  void follow_redirections(Shares shares, Deadline deadline);
  /// The next round's shares, whose servers `held` keeps alive.
  Shares redirect(const Shares& shares, std::vector<std::shared_ptr<Server>>& held);

  Millis timeout_;
  Fanout fanout_;
};

}  // namespace cachestore::detail::redis
