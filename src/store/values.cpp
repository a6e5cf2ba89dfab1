#include "store/values.hpp"

#include <fmt/format.h>

#include <cachestore/errors.hpp>

#include "entry/compression.hpp"
#include "store/rules.hpp"

namespace cachestore::detail {
namespace {

std::string_view describe(ValueKind kind) {
  switch (kind) {
    case ValueKind::text: return "text";
    case ValueKind::boolean: return "a bool";
    case ValueKind::integer: return "an integer";
    case ValueKind::floating: return "a floating-point number";
    case ValueKind::nil: return "an empty optional";
    case ValueKind::optional: return "a nested optional";
    case ValueKind::list: return "a vector";
    case ValueKind::fields: return "Fields";
    case ValueKind::json: return "JSON";
    case ValueKind::msgpack: return "MessagePack";
    case ValueKind::raw: return "a raw value";
    default: return "a value with its own codec";
  }
}

std::optional<std::string> decode(Receiver& receiver, std::size_t position, Entry entry) {
  std::string buffer;
  if (!decompress(entry, buffer)) return "the entry's compressed value is damaged";
  if (entry.kind != ValueKind::counter) return decode(receiver, position, Payload{entry.kind, entry.payload});
  return decode(receiver, position, Payload{ValueKind::integer, to_decimal(count_of(entry))});
}

bool move_text(Slot& slot, Receiver& receiver) {
  Entry& entry = *slot.entry;
  const bool is_text = entry.kind == ValueKind::text || entry.kind == ValueKind::raw;
  std::optional<std::string>* const text = is_text ? receiver.text_slot(slot.position) : nullptr;
  if (text == nullptr) return false;
  if (entry.plain_size) {
    std::string plain;
    if (!decompress(entry, plain)) return false;
    *text = std::move(plain);
  } else {
    std::string& bytes = slot.read.bytes;
    const auto offset = static_cast<std::size_t>(entry.payload.data() - bytes.data());
    bytes.resize(offset + entry.payload.size());
    *text = std::move(bytes.erase(0, offset));
  }
  return true;
}

std::string refuse(Call& call, std::string_view key, std::string reason) {
  call.report(Event::Kind::not_stored, key, reason);
  return reason;
}

std::string too_large(std::size_t size, std::size_t limit) {
  return fmt::format("the value is too large: {} bytes, and the limit is {}", size, limit);
}

// The library's limit, which holds before compression.
std::string refuse_large_value(Call& call, std::string_view key, const Entry& entry) {
  const std::size_t size = entry.payload.size() + entry.version.value_or("").size() + entry.stamps.size();
  return size > max_value_size ? refuse(call, key, too_large(size, max_value_size)) : std::string();
}

// The backend's limit, where it is the lower.
std::string refuse_large_bytes(Call& call, std::string_view key, std::size_t size) {
  const std::size_t limit = call.engine.traits.max_value_size;
  return limit < max_value_size && size > limit ? refuse(call, key, too_large(size, limit)) : std::string();
}

}  // namespace

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

void throw_wrong_batch_size(std::size_t asked, std::size_t returned) {
  throw BatchError(fmt::format("cachestore: the block was given {} keys and returned values for {}", asked, returned));
}

std::optional<std::string> decode(Receiver& receiver, std::size_t position, Payload payload) {
  std::string cause;
  try {
    if (receiver.decode(position, payload)) return std::nullopt;
  } catch (...) {
    cause = ": " + describe(std::current_exception());
  }
  return fmt::format("the key holds {}, which does not read as the type asked for{}", describe(payload.kind), cause);
}

bool deliver_copy(Call& call, Slot& slot, Receiver& receiver) {
  auto fault = decode(receiver, slot.position, *slot.entry);
  if (fault && !std::exchange(slot.reported, true)) call.report(Event::Kind::bad_entry, slot.key, *fault);
  return !fault;
}

bool deliver(Call& call, Slot& slot, Receiver& receiver, Instant now) {
  if (!move_text(slot, receiver) && !deliver_copy(call, slot, receiver)) return false;
  if (receiver.due != nullptr && slot.entry->refresh_at <= now) receiver.due->positions.push_back(slot.position);
  return true;
}

void Encoded::refuse_encoding(Call& call, std::size_t position) {
  refusal = refuse(call, call.keys[position], "the value cannot be encoded: " + describe(std::current_exception()));
}

std::string refuse_if_large(Call& call, std::string_view key, const Entry& entry, std::size_t stored_size) {
  std::string refusal = refuse_large_value(call, key, entry);
  if (!refusal.empty()) return refusal;
  return refuse_large_bytes(call, key, stored_size);
}

Packed pack(Call& call, std::string_view key, Entry entry, Instant now) {
  if (std::string refusal = refuse_large_value(call, key, entry); !refusal.empty())
    return {.refusal = std::move(refusal)};

  std::string compressed;
  if (call.settings.compress && !call.engine.traits.in_process && entry.kind != ValueKind::raw) {
    compress(entry, compressed);
  }
  Packed packed = repack(call, entry, now);
  if (std::string refusal = refuse_large_bytes(call, key, packed.bytes.size()); !refusal.empty()) {
    return {.refusal = std::move(refusal)};
  }
  return packed;
}

Packed repack(const Call& call, const Entry& entry, Instant now) {
  if (entry.kind == ValueKind::raw) return {std::string(entry.payload), time_until(entry.fresh_until, now)};
  return {serialize(entry, call.engine.checksum), ttl_of(entry, now)};
}

}  // namespace cachestore::detail
