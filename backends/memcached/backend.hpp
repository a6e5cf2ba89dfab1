#pragma once

#include <memory>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "platform/reporter.hpp"

namespace cachestore::detail {

/// One server or a ring, each server behind its own breaker and replay. Throws `ConfigError`; does not connect.
std::shared_ptr<Backend> make_memcached_backend(const MemcachedConfig& config,
                                                const std::shared_ptr<Reporter>& reporter);

}  // namespace cachestore::detail
