#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <cachestore/time.hpp>

namespace cachestore::detail {

/// For messages, after "must be".
inline constexpr std::string_view duration_forms = "a duration, such as 250ms, 10s, 5m, 1h, 30d or never";
inline constexpr std::string_view size_forms = "a size, such as 4096, 512KB, 64MB or 1.5GB";

/// `250ms`, `1.5 hours`, `1h30m` or `never`, in any letter case; a bare number is seconds. Never negative.
std::optional<Duration> parse_duration(std::string_view text);

/// `64MB`, `64 MiB` or `1.5g`, in any letter case; a bare number is bytes. Every unit is a power of 1024.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace cachestore::detail
