#pragma once

#include <memory>
#include <string_view>

#include <cachestore/cache_store.hpp>
#include <cachestore/export.hpp>
#include <cachestore/options.hpp>

namespace cachestore {

/// The store that a URL names. The URL's options win over `options.defaults`. Throws `ConfigError`.
CACHESTORE_API std::unique_ptr<CacheStore> open(std::string_view url, StoreOptions options = {});

}  // namespace cachestore
