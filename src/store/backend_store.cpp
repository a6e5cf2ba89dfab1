#include <cachestore/stores.hpp>

#include "layers/guard.hpp"
#include "store/engine.hpp"

namespace cachestore {

BackendStore::BackendStore(std::string name, std::shared_ptr<Backend> backend, const ClientConfig& config,
                           const StoreOptions& options)
    : CacheStore(detail::make_engine(config, options,
                                     [&](const std::shared_ptr<detail::Reporter>& reporter) {
                                       if (!backend) throw ConfigError("cachestore: the backend is null");
                                       return detail::guard(std::move(backend), name, config, reporter);
                                     })),
      name_(std::move(name)) {}

}  // namespace cachestore
