#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <cachestore/config.hpp>

namespace cachestore::cli {

/// One line of `doctor`'s report.
struct Finding {
  enum class Level : std::uint8_t { ok, unknown, warning, problem };

  Level level{};
  std::string check{};
  std::string detail{};
  std::string cure{};
  std::string server{};  ///< Empty when it concerns the whole store.
};

using Findings = std::vector<Finding>;

/// A server's clock, read between two readings of this host's.
struct ClockReading {
  std::chrono::system_clock::time_point before{};
  std::chrono::system_clock::time_point server{};
  std::chrono::system_clock::time_point after{};
  Millis resolution{};
};

Finding judge_clock(const ClockReading& reading);

// What only a server's own protocol can tell. Each is defined beside its backend, and may throw.
Findings examine(const MemcachedConfig& config);
Findings examine(const RedisConfig& config);

}  // namespace cachestore::cli
