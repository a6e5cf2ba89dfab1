#pragma once

// Between the caller's values and a key's bytes.

#include <exception>
#include <optional>
#include <string>

#include <cachestore/detail/transfer.hpp>

#include "entry/entry.hpp"
#include "store/call.hpp"
#include "store/rules.hpp"
#include "store/slot.hpp"

namespace cachestore::detail {

/// Gives the slot's value to the caller. False, and reported once, when it is not of the caller's type.
/// Once it has succeeded the slot's bytes may be gone: a string takes over their buffer.
bool deliver(Call& call, Slot& slot, Receiver& receiver, Instant now);

/// The same, and leaves the slot as it is.
bool deliver_copy(Call& call, Slot& slot, Receiver& receiver);

/// Gives a payload to the caller. Returns why not, if so.
std::optional<std::string> decode(Receiver& receiver, std::size_t position, Payload payload);

/// Bytes for a key, or the reported reason why there are none.
struct Packed {
  std::string bytes{};
  Millis ttl{};
  std::string refusal{};

  [[nodiscard]] bool refused() const { return !refusal.empty(); }
};

/// The caller's value as a payload, which views the value or the buffer. On a refusal, its kind is `none`.
struct Encoded {
  Payload payload{};
  std::string buffer{};
  std::string refusal{};

  void encode(Call& call, Encoder encoder, std::size_t position) {
    try {
      // Made in place: a copy of a payload just made stalls on its narrow stores.
      new (&payload) Payload(encoder(position, call.settings.raw, buffer));
    } catch (...) {
      payload = {};
      refuse_encoding(call, position);
    }
  }
  /// Reports the exception that is being handled.
  void refuse_encoding(Call& call, std::size_t position);
};

/// An entry for a new value, without its tags. The lifetime is positive.
inline Entry new_entry(const Settings& settings, const Payload& payload, Millis lifetime, Instant now) {
  Entry entry;
  entry.kind = payload.kind;
  entry.version = settings.version;
  entry.payload = {payload.bytes.data(), payload.bytes.size()};
  start_life(entry, settings, lifetime, now);
  if (entry.kind != ValueKind::counter) entry.refresh_at = after(now, settings.refresh_after);
  return entry;
}

/// Reports and returns why an uncompressed entry, which would be stored in `stored_size` bytes, is too large, if it is.
std::string refuse_if_large(Call& call, std::string_view key, const Entry& entry, std::size_t stored_size);

/// Serializes an entry whose payload is the caller's: compressed if that pays, and within the limits.
Packed pack(Call& call, std::string_view key, Entry entry, Instant now);

/// Serializes an entry whose payload was already stored.
Packed repack(const Call& call, const Entry& entry, Instant now);

/// A lifetime for a value stored now, with its jitter.
inline Millis draw_lifetime(Call& call, std::optional<Duration> chosen, Instant now) {
  const std::uint64_t random = call.settings.jitter > Millis(0) ? call.engine.scheduler.random() : 0;
  return jittered_lifetime(call.settings, chosen, now, random);
}

std::string describe(const std::exception_ptr& error);

}  // namespace cachestore::detail
