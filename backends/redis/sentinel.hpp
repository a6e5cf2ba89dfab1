#pragma once

#include "redis/router.hpp"

namespace cachestore::detail::redis {

/// Sends everything to the server that the sentinels name as a service's primary.
class Sentinel final : public Router {
 public:
  Sentinel(const RedisConfig& config, const NodeSettings& settings);

  [[nodiscard]] Traits traits() const override { return redis_traits(true); }

 private:
  void route(Batch batch, const Routes& routes, Deadline deadline) override;
  Outcome sweep_primaries(const Sweep& sweep) override;
};

}  // namespace cachestore::detail::redis
