#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <cachestore/options.hpp>

namespace cachestore::detail {

/// The options of a call with nothing left out. It views the `Options` that it was made from.
struct Settings {
  Millis expires_in = never;
  std::optional<Instant> expires_at{};  ///< Wins over `expires_in`.
  Millis race_condition_ttl{0};
  Millis stale_if_error{0};
  Millis jitter{0};
  Millis lock_ttl = std::chrono::seconds(5);
  Millis wait_timeout = std::chrono::seconds(30);
  Millis refresh_after = never;
  std::optional<std::string_view> version{};
  std::span<const std::string> default_tags{};
  std::span<const std::string> tags{};
  bool force = false;
  bool skip_nil = false;
  bool unless_exist = false;
  bool raw = false;
  bool compress = true;

  /// These settings as defaults, under `options`. Throws `std::invalid_argument`.
  [[nodiscard]] Settings with(const Options& options) const;

  [[nodiscard]] bool has_tags() const { return !default_tags.empty() || !tags.empty(); }
};

/// What is wrong with the options, if anything. Inline, since a hit must refuse them as a miss would.
inline const char* fault_in(const Options& options) {
  const auto below = [](const std::optional<Duration>& length, int least) {
    return length && length->millis() < Millis(least);
  };
  if (options.expires_in && options.expires_at) return "give expires_in or expires_at, not both";
  if (below(options.race_condition_ttl, 0)) return "race_condition_ttl cannot be negative";
  if (below(options.stale_if_error, 0)) return "stale_if_error cannot be negative";
  if (below(options.jitter, 0)) return "jitter cannot be negative";
  if (below(options.wait_timeout, 0)) return "wait_timeout cannot be negative";
  if (below(options.lock_ttl, 1)) return "lock_ttl must be more than zero";
  if (below(options.refresh_after, 1)) return "refresh_after must be more than zero";
  for (const std::string& tag : options.tags) {
    if (tag.empty() || tag.size() > max_key_size) return "a tag must be from 1 to 65,536 bytes";
  }
  return nullptr;
}

}  // namespace cachestore::detail
