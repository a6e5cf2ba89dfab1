#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <cachestore/clock.hpp>
#include <cachestore/events.hpp>
#include <cachestore/key.hpp>
#include <cachestore/time.hpp>

namespace cachestore {

/// The longest key or tag, in bytes. Past it a read misses, `write` fails and `fetch` returns its value uncached.
inline constexpr std::size_t max_key_size = std::size_t{64} << 10;

/// The largest encoded value before compression, in bytes. A backend may hold less.
inline constexpr std::size_t max_value_size = std::size_t{128} << 20;

/// The options of one call, for designated initialisers. A field left out takes the store's default.
struct Options {
  /// How long the value is fresh; `never` by default. Zero or less stores nothing and removes the older value.
  std::optional<Duration> expires_in{};
  /// The same as a moment. A call cannot give both.
  std::optional<std::chrono::system_clock::time_point> expires_at{};
  /// For this long after expiry, the first `fetch` extends the old value's life by this much and regenerates it.
  std::optional<Duration> race_condition_ttl{};
  /// For this long after expiry, a `fetch` whose block throws returns the old value and reports the error.
  std::optional<Duration> stale_if_error{};
  /// A random 0 to `jitter` is added to each entry's `expires_in`.
  std::optional<Duration> jitter{};
  /// How long others wait for this call's block before one of them loads too; 5 s by default.
  std::optional<Duration> lock_ttl{};
  /// The most that this call waits for other callers in all, before it runs its own block; 30 s by default.
  std::optional<Duration> wait_timeout{};
  /// A call with a version misses an entry with another version or with none. A call without one matches any.
  std::optional<std::string> version{};
  /// Names for `invalidate_tag`. They add to the store's default tags.
  Strings tags{};
  /// `fetch` runs the block even on a hit.
  std::optional<bool> force{};
  /// An empty `std::optional` from the block is not stored.
  std::optional<bool> skip_nil{};
  /// `write` stores only where no fresh value is.
  std::optional<bool> unless_exist{};
  /// The key holds just the value, for other clients to read or write. No stale window, version or tags.
  std::optional<bool> raw{};
  /// Values from 1 KB on are compressed on their way to a server, when that shrinks them; true by default.
  std::optional<bool> compress{};
  /// The age from which a value is due for `refresh`, while it is still served.
  std::optional<Duration> refresh_after{};
};

/// What every store takes. Listeners run on any thread, under no lock; what they throw is dropped.
struct StoreOptions {
  Options defaults{};
  /// The system clock when null.
  std::shared_ptr<Clock> clock{};
  /// When null, a server's going down and coming back each print a line to standard error.
  std::function<void(const Event&)> on_event{};
  /// Told of each finished call. When null, calls are not timed.
  std::function<void(const Trace&)> on_operation{};
};

}  // namespace cachestore
