#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

namespace cachestore::detail {

/// Runs a user's job where no caller can catch for it. Returns what it threw, in words.
inline std::optional<std::string> attempt(const std::function<void()>& job) {
  try {
    job();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace cachestore::detail
