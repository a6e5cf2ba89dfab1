#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cachestore/export.hpp>

namespace cachestore {

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <class R>
concept TextRange = !Text<R> && requires(R& range) {
  { *std::begin(range) } -> std::convertible_to<std::string_view>;
  std::end(range);
};

namespace detail {

template <Text T>
constexpr std::string_view view_of(const T& text) {
  if constexpr (std::is_pointer_v<T>) {
    if (text == nullptr) throw std::invalid_argument("cachestore: a null pointer was given as text");
  }
  return text;
}

}  // namespace detail

/// A key as a parameter. Unlike `std::string_view`, it cannot be made from `{"a", "b"}` by accident.
class Key {
 public:
  template <Text T>
  constexpr Key(const T& text) : text_(detail::view_of(text)) {}

  [[nodiscard]] constexpr std::string_view view() const { return text_; }

 private:
  std::string_view text_;
};

/// A `std::vector<std::string>` that can also be made from any range of strings, and safely from braces.
class Strings : public std::vector<std::string> {
 public:
  Strings() = default;
  Strings(std::vector<std::string> strings) : vector(std::move(strings)) {}
  Strings(std::initializer_list<Key> strings) {
    reserve(strings.size());
    for (const Key text : strings) emplace_back(text.view());
  }
  template <TextRange R>
    requires(!std::derived_from<std::remove_cvref_t<R>, std::vector<std::string>>)
  Strings(R&& strings) {
    for (const auto& text : strings) emplace_back(Key(text).view());
  }
};

/// Keys as a parameter: a braced list or any range of strings. A vector is viewed, not copied.
class Keys {
 public:
  Keys(const std::vector<std::string>& keys) : keys_(keys) {}
  Keys(std::initializer_list<Key> keys) : copy_(keys), keys_(copy_) {}
  template <TextRange R>
    requires(!std::derived_from<std::remove_cvref_t<R>, std::vector<std::string>>)
  Keys(R&& keys) : copy_(std::forward<R>(keys)), keys_(copy_) {}
  Keys(const Keys&) = delete;
  Keys& operator=(const Keys&) = delete;
  ~Keys() = default;

  [[nodiscard]] std::span<const std::string> view() const { return keys_; }

 private:
  Strings copy_;
  std::span<const std::string> keys_;
};

template <class T>
concept HasCacheKey = requires(const T& part) { part.cache_key(); };

/// What `key()` takes: text, a number, an enum, or an object whose `cache_key()` returns one of those.
template <class T>
concept KeyPart = HasCacheKey<T> || Text<T> || std::is_arithmetic_v<T> || std::is_enum_v<T>;

namespace detail {

CACHESTORE_API void append_escaped(std::string& key, std::string_view part);

template <KeyPart T>
void append_part(std::string& key, const T& part) {
  if constexpr (HasCacheKey<T>) {
    append_part(key, part.cache_key());
  } else if constexpr (Text<T>) {
    append_escaped(key, view_of(part));
  } else if constexpr (std::same_as<T, bool>) {
    key += part ? "true" : "false";
  } else if constexpr (std::same_as<T, char>) {
    append_escaped(key, {&part, 1});
  } else if constexpr (std::is_enum_v<T>) {
    append_part(key, +static_cast<std::underlying_type_t<T>>(part));
  } else {
    std::array<char, 48> digits;
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), +part).ptr;
    key.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
  }
}

}  // namespace detail

/// Joins parts with ':'. Each part's own ':' and '%' are escaped, so different parts give different keys.
template <KeyPart First, KeyPart... Rest>
std::string key(const First& first, const Rest&... rest) {
  std::string joined;
  detail::append_part(joined, first);
  ((joined += ':', detail::append_part(joined, rest)), ...);
  return joined;
}

}  // namespace cachestore
