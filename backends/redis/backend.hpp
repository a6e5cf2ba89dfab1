#pragma once

#include <memory>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "platform/reporter.hpp"

namespace cachestore::detail {

/// The whole stack for Redis: replay, routing, and a breaker and pool for each server. It contacts no server.
/// Throws `ConfigError` for a configuration that cannot work.
std::shared_ptr<Backend> make_redis_backend(const RedisConfig& config, std::shared_ptr<Reporter> reporter);

}  // namespace cachestore::detail
