#include <cachestore/open.hpp>

#include <variant>

#include <cachestore/stores.hpp>

#include "config/built_backends.hpp"
#include "config/url.hpp"

namespace cachestore {
namespace {

struct Opener {
  const StoreOptions& options;

  std::unique_ptr<CacheStore> operator()(const MemoryConfig& config) const {
    return std::make_unique<MemoryStore>(config, options);
  }

  std::unique_ptr<CacheStore> operator()(detail::NullConfig /*config*/) const {
    return std::make_unique<NullStore>(options);
  }

  std::unique_ptr<CacheStore> operator()([[maybe_unused]] const MemcachedConfig& config) const {
#if CACHESTORE_WITH_MEMCACHED
    return std::make_unique<MemcachedStore>(config, options);
#else
    throw ConfigError("cachestore: this build leaves out the memcached backend; build it with -Dmemcached=true");
#endif
  }

  std::unique_ptr<CacheStore> operator()([[maybe_unused]] const RedisConfig& config) const {
#if CACHESTORE_WITH_REDIS
    return std::make_unique<RedisStore>(config, options);
#else
    throw ConfigError("cachestore: this build leaves out the Redis backend; build it with -Dredis=true");
#endif
  }
};

}  // namespace

std::unique_ptr<CacheStore> open(std::string_view url, StoreOptions options) {
  detail::StoreUrl parsed = detail::parse_url(url, options.defaults);
  options.defaults = std::move(parsed.defaults);
  return std::visit(Opener{options}, parsed.store);
}

}  // namespace cachestore
