#pragma once

#include <string>
#include <string_view>

namespace cachestore::detail::redis {

/// Whether an error reply starts with these whole words. The rest is worded differently by each version and fork.
constexpr bool is_error(std::string_view error, std::string_view words) {
  return error.starts_with(words) && (error.size() == words.size() || error[words.size()] == ' ');
}

/// Whether the error says that the server as a whole cannot serve, rather than that it declines one command.
bool is_outage(std::string_view error);

/// The server's words without the arguments that it quotes, and the cure where one is known.
std::string explain_error(std::string_view error);

}  // namespace cachestore::detail::redis
