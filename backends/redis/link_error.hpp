#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace cachestore::detail::redis {

/// Why a link cannot go on. It is caught inside the backend, and its text becomes an operation's error.
class LinkError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t { closed, other };

  explicit LinkError(const std::string& cause, Kind kind = Kind::other) : std::runtime_error(cause), kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace cachestore::detail::redis
