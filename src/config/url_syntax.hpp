#pragma once

// The syntax of a store's URL, apart from what any part means. General URL parsers refuse a list of hosts.
//
// In a malformed URL any part may be a piece of a password, so no message here or in url.cpp quotes a host, port, path
// or value.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/config.hpp>

namespace cachestore::detail {

/// `scheme://userinfo@hosts/path?query`. The views are still percent-encoded.
struct UrlParts {
  std::string scheme{};  ///< In lower case.
  std::optional<std::string_view> userinfo{};
  std::string_view hosts{};
  std::string_view path{};  ///< With its leading '/'.
  std::string_view query{};
};

/// Throws a `ConfigError` about the URL. So does each function below, for what it cannot read.
[[noreturn]] void refuse_url(std::string_view cause);

UrlParts split_url(std::string_view url);

/// `part` names the text in a message.
std::string percent_decode(std::string_view text, std::string_view part);

/// `user:password`, `:password`, or a password alone, as redis-cli reads it.
Credentials parse_userinfo(std::string_view userinfo);

/// `host`, `host:port` or `[address]:port`, with commas between.
std::vector<Endpoint> parse_hosts(std::string_view hosts, std::uint16_t default_port);

}  // namespace cachestore::detail
