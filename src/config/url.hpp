#pragma once

#include <string_view>
#include <variant>

#include <cachestore/config.hpp>
#include <cachestore/options.hpp>

namespace cachestore::detail {

struct NullConfig {};

/// All that a URL says.
struct StoreUrl {
  std::variant<MemoryConfig, NullConfig, MemcachedConfig, RedisConfig> store{};
  Options defaults{};
};

/// The URL's options are laid over `defaults`. Does no I/O. Throws `ConfigError`, which shows no part of a password.
StoreUrl parse_url(std::string_view url, const Options& defaults = {});

}  // namespace cachestore::detail
