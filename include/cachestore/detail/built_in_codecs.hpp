#pragma once

#include <array>
#include <charconv>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include <cachestore/codec.hpp>
#include <cachestore/export.hpp>

namespace cachestore::detail {

/// A chunk is a 32-bit length and that many bytes.
CACHESTORE_API void append_chunk(std::string& out, std::string_view chunk);
CACHESTORE_API std::optional<std::string_view> take_chunk(std::string_view& bytes);

template <class Number>
std::string to_decimal(Number number) {
  std::array<char, 48> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  return {digits.data(), static_cast<std::size_t>(end - digits.data())};
}

template <class Number>
std::optional<Number> from_decimal(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

template <>
struct BuiltInCodec<std::string> {
  static constexpr ValueKind kind = ValueKind::text;
  static std::string encode(const std::string& text) { return text; }
  static std::optional<std::string> decode(std::string_view bytes) { return std::string(bytes); }
};

template <>
struct BuiltInCodec<bool> {
  static constexpr ValueKind kind = ValueKind::boolean;
  static std::string encode(bool flag) { return flag ? "true" : "false"; }
  static std::optional<bool> decode(std::string_view bytes) {
    if (bytes == "true" || bytes == "1") return true;
    if (bytes == "false" || bytes == "0") return false;
    return std::nullopt;
  }
};

template <std::integral T>
struct BuiltInCodec<T> {
  static constexpr ValueKind kind = ValueKind::integer;
  static std::string encode(T number) { return to_decimal(Wide{number}); }
  static std::optional<T> decode(std::string_view bytes) {
    const auto wide = from_decimal<Wide>(bytes);
    if (!wide || Wide{static_cast<T>(*wide)} != *wide) return std::nullopt;
    return static_cast<T>(*wide);
  }

 private:
  using Wide = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;
};

template <std::floating_point T>
struct BuiltInCodec<T> {
  static constexpr ValueKind kind = ValueKind::floating;
  static std::string encode(T number) { return to_decimal(number); }
  static std::optional<T> decode(std::string_view bytes) {
    const auto number = from_decimal<T>(bytes);
    if constexpr (std::same_as<T, float>) {
      // A double with more digits than a float holds is another kind of value.
      if (number && !__builtin_isnan(*number) && from_decimal<double>(encode(*number)) != from_decimal<double>(bytes)) {
        return std::nullopt;
      }
    }
    return number;
  }
};

template <class T>
  requires std::is_enum_v<T>
struct BuiltInCodec<T> {
  static constexpr ValueKind kind = ValueKind::integer;
  static std::string encode(T value) { return Number::encode(static_cast<std::underlying_type_t<T>>(value)); }
  static std::optional<T> decode(std::string_view bytes) {
    const auto number = Number::decode(bytes);
    return number ? std::optional<T>(static_cast<T>(*number)) : std::nullopt;
  }

 private:
  using Number = BuiltInCodec<std::underlying_type_t<T>>;
};

template <>
struct CACHESTORE_API BuiltInCodec<Fields> {
  static constexpr ValueKind kind = ValueKind::fields;
  static std::string encode(const Fields& fields);
  static std::optional<Fields> decode(std::string_view bytes);
};

/// For an optional inside another value. At the top, an engaged one is stored as its `T`.
template <Cacheable T>
struct BuiltInCodec<std::optional<T>> {
  static constexpr ValueKind kind = ValueKind::optional;
  static std::string encode(const std::optional<T>& value) {
    return value ? static_cast<char>(kind_of<T>()) + std::string(Codec<T>::encode(*value)) : std::string();
  }
  static std::optional<std::optional<T>> decode(std::string_view bytes) {
    using Result = std::optional<std::optional<T>>;
    if (bytes.empty()) return Result(std::in_place);
    if (bytes.front() != static_cast<char>(kind_of<T>())) return std::nullopt;
    auto value = Codec<T>::decode(bytes.substr(1));
    return value ? Result(std::in_place, std::move(value)) : Result();
  }
};

/// How a list lays out its elements: 0 for chunks, else a number's size in the low bits and its sort above them.
namespace packing {
inline constexpr std::uint8_t chunks = 0;
inline constexpr std::uint8_t size_mask = 0x0F;
inline constexpr std::uint8_t is_signed = 0x10;
inline constexpr std::uint8_t is_floating = 0x20;

template <class T>
consteval std::uint8_t of() {
  if (!std::is_arithmetic_v<T> || std::same_as<T, bool> || sizeof(T) > 8 || kind_of<T>() == ValueKind::custom) {
    return chunks;
  }
  const std::uint8_t sort = std::is_floating_point_v<T> ? is_floating : std::is_signed_v<T> ? is_signed : 0;
  return static_cast<std::uint8_t>(sizeof(T) | sort);
}
}  // namespace packing

/// Takes a list's next element as its codec would have written it. A packed number is spelled into `digits`.
CACHESTORE_API std::optional<std::string_view> take_element(std::string_view& bytes, std::uint8_t layout,
                                                            std::string& digits);

template <Cacheable T>
struct BuiltInCodec<std::vector<T>> {
  static constexpr ValueKind kind = ValueKind::list;

  static std::string encode(const std::vector<T>& items) {
    std::string out{static_cast<char>(kind_of<T>()), static_cast<char>(packing::of<T>())};
    if constexpr (packing::of<T>() != packing::chunks) {
      if (!items.empty()) out.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
    } else if constexpr (std::same_as<T, std::string>) {
      for (const std::string& item : items) append_chunk(out, item);
    } else {
      for (const auto& item : items) append_chunk(out, Codec<T>::encode(item));
    }
    return out;
  }

  static std::optional<std::vector<T>> decode(std::string_view bytes) {
    if (bytes.size() < 2 || bytes.front() != static_cast<char>(kind_of<T>())) return std::nullopt;
    const auto layout = static_cast<std::uint8_t>(bytes[1]);
    bytes.remove_prefix(2);
    std::vector<T> items;
    if constexpr (packing::of<T>() != packing::chunks) {
      if (layout == packing::of<T>() && bytes.size() % sizeof(T) == 0 && !bytes.empty()) {
        items.resize(bytes.size() / sizeof(T));
        std::memcpy(items.data(), bytes.data(), bytes.size());
        return items;
      }
    }
    for (std::string digits; !bytes.empty();) {
      const auto element = take_element(bytes, layout, digits);
      if (!element) return std::nullopt;
      auto item = Codec<T>::decode(*element);
      if (!item) return std::nullopt;
      items.push_back(std::move(*item));
    }
    return items;
  }
};

}  // namespace cachestore::detail
