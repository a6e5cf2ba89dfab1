#pragma once

// What an entry means at a moment, and what is written in its place. No I/O and no state.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include <cachestore/block.hpp>

#include "entry/entry.hpp"
#include "store/settings.hpp"

namespace cachestore::detail {

/// The most that an entry is kept past expiry with no stale window, so that a later call can still ask for one.
inline constexpr Millis default_grace = std::chrono::minutes(1);

/// How long the server keeps a lease that has run out, so that a slow holder can still publish.
inline constexpr Millis lease_afterlife = std::chrono::minutes(1);

enum class Freshness : std::uint8_t {
  fresh,
  extended,  ///< Expired, and served while one caller regenerates it.
  stale,     ///< Expired, and kept for the stale windows.
  gone,
};

constexpr Freshness freshness(const Entry& entry, Instant now) {
  if (!entry.has_value()) return Freshness::gone;
  if (now < entry.fresh_until) return entry.extended_from ? Freshness::extended : Freshness::fresh;
  return now < entry.kept_until() ? Freshness::stale : Freshness::gone;
}

constexpr bool is_served(Freshness state) { return state == Freshness::fresh || state == Freshness::extended; }

/// Whether a stale window of this length, counted from the first expiry, is still open.
constexpr bool is_within(Millis window, const Entry& entry, Instant now) {
  return window > Millis(0) && now < after(entry.first_expiry(), window);
}

constexpr bool version_matches(const Entry& entry, const std::optional<std::string_view>& wanted) {
  return !wanted || entry.version == wanted;
}

constexpr bool is_live(const std::optional<Lease>& lease, Instant now) { return lease && now < lease->until; }

constexpr Lease new_lease(const Settings& settings, std::uint64_t holder, std::uint64_t token, Instant now) {
  return {.holder = holder, .until = after(now, settings.lock_ttl), .length = settings.lock_ttl, .token = token};
}

/// Whether the block, or `skip_nil`, asks that its value not be stored.
inline bool is_declined(const Fill& fill, const Settings& settings, Payload payload) {
  return fill.skipped() || (settings.skip_nil && payload.is_nil);
}

constexpr Millis grace_for(const Settings& settings, Millis lifetime) {
  return std::max({settings.race_condition_ttl, settings.stale_if_error, std::min(lifetime, default_grace)});
}

/// The lifetime that the settings give a value stored now, before jitter.
constexpr Millis lifetime_of(const Settings& settings, Instant now) {
  return settings.expires_at ? Duration(*settings.expires_at - now).millis() : settings.expires_in;
}

/// `chosen` replaces the settings' lifetime. An `expires_at` is a promise about a moment, so it gets no jitter.
constexpr Millis jittered_lifetime(const Settings& settings, std::optional<Duration> chosen, Instant now,
                                   std::uint64_t random) {
  const Millis lifetime = chosen ? chosen->millis() : lifetime_of(settings, now);
  if (lifetime <= Millis(0) || (!chosen && settings.expires_at)) return lifetime;
  return lifetime + Millis(random % static_cast<std::uint64_t>(settings.jitter.count() + 1));
}

/// Starts an entry's life anew. The lifetime is positive.
constexpr void start_life(Entry& entry, const Settings& settings, Millis lifetime, Instant now) {
  entry.fresh_until = after(now, lifetime);
  entry.extended_from.reset();
  entry.grace = entry.kind == ValueKind::counter ? Millis(0) : grace_for(settings, lifetime);
}

/// Ends freshness, or an extension, now. The stale windows still count from the first expiry.
constexpr Entry expired(Entry entry, const Settings& settings, Instant now) {
  entry.fresh_until = std::min(entry.first_expiry(), now);
  entry.extended_from.reset();
  entry.grace = std::max({entry.grace, settings.race_condition_ttl, settings.stale_if_error});
  return entry;
}

/// The rewrite of `race_condition_ttl`. It happens once, which bounds staleness at twice the window.
constexpr Entry extended(Entry entry, Millis window, Instant now) {
  if (entry.extended_from) return entry;
  entry.extended_from = entry.fresh_until;
  entry.fresh_until = after(now, window);
  return entry;
}

/// How long the backend must keep an entry; zero or less when it need not.
constexpr Millis ttl_of(const Entry& entry, Instant now) {
  const Instant lease_end = entry.lease ? after(entry.lease->until, lease_afterlife) : Instant();
  return time_until(std::max(entry.kept_until(), lease_end), now);
}

/// A waiter in another process polls so that its delay stays a small part of its wait.
constexpr Deadline::duration poll_delay(Deadline::duration waited) {
  return std::clamp<Deadline::duration>(waited / 32, Millis(1), Millis(50));
}

}  // namespace cachestore::detail
