#pragma once

#include <string>

#include <cachestore/config.hpp>

namespace cachestore::detail {

/// `host:port`, `[address]:port` or the socket's path, for messages.
std::string describe(const Endpoint& endpoint);

/// What stands before every key on the server: the namespace and ':', or nothing.
std::string key_prefix(const ClientConfig& config);

/// Each throws `ConfigError` for what cannot work.
void validate(const ClientConfig& config);
void validate(const std::vector<Endpoint>& servers);

}  // namespace cachestore::detail
