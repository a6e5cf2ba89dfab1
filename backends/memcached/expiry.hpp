#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

#include <cachestore/time.hpp>

namespace cachestore::detail::memcached {

/// memcached reads a larger expiry as a date.
inline constexpr std::time_t longest_relative_expiry = std::chrono::seconds(std::chrono::days(30)).count();

/// A date in 1970. A `cas` with it is a conditional delete.
inline constexpr std::time_t already_expired = longest_relative_expiry + 1;

/// The expiry that keeps an item for at least `ttl`. The server's clock ticks in seconds, and can drop an item almost
/// two early. Dates are 32 bits, and 0 is for ever.
constexpr std::time_t expiry_for(Millis ttl, std::time_t now) {
  const std::time_t seconds = std::chrono::ceil<std::chrono::seconds>(ttl).count() + 2;
  if (seconds <= longest_relative_expiry) return seconds;
  return now + seconds <= INT32_MAX ? now + seconds : 0;
}

}  // namespace cachestore::detail::memcached
