#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cachestore {

/// A record of named strings, for `update` to change in part.
using Fields = std::map<std::string, std::string>;

/// What sort of value an entry holds. Reading it as another sort is a miss. The numbers are stored.
enum class ValueKind : std::uint8_t {
  none = 0,  ///< No value: the key is being loaded for the first time.
  text = 1,
  boolean = 2,
  integer = 3,
  floating = 4,
  nil = 5,
  optional = 6,
  list = 7,
  fields = 8,
  json = 9,
  msgpack = 10,
  custom = 11,
  counter = 12,
  raw = 255,  ///< Bytes without an entry around them. Never stored.
};

namespace detail {

/// Specialised by `json.hpp`, for types that nothing else covers.
template <class T>
struct FallbackCodec {};

template <class T>
struct BuiltInCodec : FallbackCodec<T> {};

}  // namespace detail

/// Specialise this to cache a type of your own:
///
///     static std::string encode(const T&);                // may throw; the value is then not cached
///     static std::optional<T> decode(std::string_view);   // empty, or a throw, is a reported miss
///
/// A value held in process is decoded once and then copied. If copies of `T` share mutable state, or cannot be made,
/// add `static constexpr bool decode_each_time = true;`.
template <class T>
struct Codec : detail::BuiltInCodec<T> {};

/// To meet it, specialise `Codec<T>`, or include `<cachestore/json.hpp>` for a type that nlohmann/json converts.
template <class T>
concept Cacheable = std::move_constructible<T> && requires(const T& value, std::string_view bytes) {
  { Codec<T>::encode(value) } -> std::convertible_to<std::string>;
  { Codec<T>::decode(bytes) } -> std::same_as<std::optional<T>>;
};

namespace detail {

template <class T>
consteval ValueKind kind_of() {
  if constexpr (requires { ValueKind{Codec<T>::kind}; }) {
    return Codec<T>::kind;
  } else {
    return ValueKind::custom;
  }
}

}  // namespace detail
}  // namespace cachestore

#include <cachestore/detail/built_in_codecs.hpp>
