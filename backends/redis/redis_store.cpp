#include <cachestore/stores.hpp>

#include "redis/backend.hpp"
#include "store/engine.hpp"

namespace cachestore {

RedisStore::RedisStore(const RedisConfig& config, const StoreOptions& options)
    : CacheStore(detail::make_engine(config.client, options, [&](const std::shared_ptr<detail::Reporter>& reporter) {
        return detail::make_redis_backend(config, reporter);
      })) {}

}  // namespace cachestore
