#pragma once

#include <memory>
#include <vector>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "platform/reporter.hpp"
#include "redis/session.hpp"

namespace cachestore::detail {

/// The whole stack for Redis: replay, routing, and a breaker and pool for each server. It contacts no server.
/// Throws `ConfigError` for a configuration that cannot work.
std::shared_ptr<Backend> make_redis_backend(const RedisConfig& config, std::shared_ptr<Reporter> reporter);

namespace redis {

/// How the store's connections to its primaries log in.
Access access_for(const RedisConfig& config);

/// The servers that now hold the store's keys. Throws `LinkError`.
std::vector<Endpoint> find_primaries(const RedisConfig& config);

}  // namespace redis
}  // namespace cachestore::detail
