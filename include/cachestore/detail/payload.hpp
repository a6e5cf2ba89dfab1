#pragma once

// Between a whole value and the payload of its entry.

#include <cachestore/codec.hpp>
#include <cachestore/detail/documents.hpp>
#include <cachestore/key.hpp>

namespace cachestore::detail {

struct Payload {
  ValueKind kind = ValueKind::none;
  std::string_view bytes{};
  bool is_nil = false;  ///< Set by encoding, where `raw` hides the kind.
};

template <class T>
concept Optional = kind_of<T>() == ValueKind::optional;

template <class T>
concept Container = kind_of<T>() == ValueKind::list || kind_of<T>() == ValueKind::fields || Optional<T>;

/// Text that does not own its bytes, such as a literal, and so is cached as a `std::string`.
template <class T>
concept BorrowedText = Text<T> && !Cacheable<T>;

template <class T>
concept StringLike = std::same_as<T, std::string> || std::same_as<T, std::string_view> || BorrowedText<T>;

template <class T>
Payload encode_plain(const T& value, bool raw, std::string& buffer) {
  if constexpr (StringLike<T>) {
    return {raw ? ValueKind::raw : ValueKind::text, view_of(value)};
  } else {
    if constexpr (Container<T>) {
      if (raw) return {ValueKind::raw, buffer = to_document(value)};
    }
    return {raw ? ValueKind::raw : kind_of<T>(), buffer = Codec<T>::encode(value)};
  }
}

/// The result views `value` or `buffer`. Throws when the value cannot be encoded.
template <class T>
Payload encode_payload(const T& value, bool raw, std::string& buffer) {
  if constexpr (Optional<T>) {
    if (!value) return raw ? Payload{ValueKind::raw, "null", true} : Payload{ValueKind::nil, "", true};
    const Payload payload = encode_plain(*value, raw, buffer);
    if (raw && payload.bytes == "null") throw std::invalid_argument("as a raw optional, \"null\" would read as empty");
    return payload;
  } else {
    return encode_plain(value, raw, buffer);
  }
}

template <Cacheable T>
bool decode_plain(Payload payload, std::optional<T>& out) {
  if (payload.kind != kind_of<T>() && payload.kind != ValueKind::raw) return false;
  if constexpr (std::same_as<T, std::string>) {
    out.emplace(payload.bytes.data(), payload.bytes.size());
    return true;
  } else {
    auto decode = [&] {
      if constexpr (Container<T>) {
        if (payload.kind == ValueKind::raw) return from_document<T>(payload.bytes);
      }
      return Codec<T>::decode(payload.bytes);
    };
    auto value = decode();
    if (value) out.emplace(std::move(*value));
    return value.has_value();
  }
}

/// False, or a throw, when the payload is not a `T`.
template <Cacheable T>
bool decode_payload(Payload payload, std::optional<T>& out) {
  if constexpr (Optional<T>) {
    T value;
    const bool nil = payload.kind == ValueKind::nil || (payload.kind == ValueKind::raw && payload.bytes == "null");
    if (!nil && !decode_plain(payload, value)) return false;
    out.emplace(std::move(value));
    return true;
  } else {
    return decode_plain(payload, out);
  }
}

}  // namespace cachestore::detail
