#include <cachestore/stores.hpp>

#include "memcached/backend.hpp"
#include "store/engine.hpp"

namespace cachestore {

MemcachedStore::MemcachedStore(const MemcachedConfig& config, const StoreOptions& options)
    : CacheStore(detail::make_engine(config.client, options, [&](const std::shared_ptr<detail::Reporter>& reporter) {
        return detail::make_memcached_backend(config, reporter);
      })) {}

}  // namespace cachestore
