#pragma once

// Makes every type that nlohmann/json converts cacheable, unless it has another codec. Include it before such a type's
// first use with a store.

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <nlohmann/json.hpp>

#include <cachestore/codec.hpp>
#include <cachestore/detail/documents.hpp>
#include <cachestore/detail/json_numbers.hpp>

namespace cachestore::detail {

/// Whether a decoded `T` would point into the document that it came from.
template <class T>
consteval bool borrows() {
  if constexpr (std::is_pointer_v<T> || std::is_array_v<T> || std::same_as<T, std::string_view>) {
    return true;
  } else if constexpr (requires { typename T::second_type; }) {
    return borrows<std::remove_const_t<typename T::first_type>>() || borrows<typename T::second_type>();
  } else if constexpr (requires { requires !std::same_as<typename T::value_type, T>; }) {
    return borrows<typename T::value_type>();
  } else {
    return false;
  }
}

template <class T>
concept JsonConvertible = !borrows<T>() && std::is_constructible_v<nlohmann::json, const T&> &&
                          requires(const nlohmann::json& document) { document.get<T>(); };

template <class T>
concept StdOptional = std::same_as<T, std::optional<typename T::value_type>>;

template <JsonConvertible T>
struct FallbackCodec<T> {
  static constexpr ValueKind kind = ValueKind::json;

  static std::string encode(const T& value) {
    std::string text = print(Document(value));
    require_shallow(text);
    return text;
  }

  static std::optional<T> decode(std::string_view text) {
    require_shallow(text);
    Document stored = Document::parse(text);
    if constexpr (std::same_as<T, Document>) {
      return std::optional<T>(std::in_place, std::move(stored));
    } else {
      std::optional<T> value(std::in_place, stored.template get<T>());
      // nlohmann/json casts numbers without a check, so the only sign of narrowing is in what the value writes back.
      const Document written(*value);
      if (print(written) != text && narrowed({&stored}, {&written})) return std::nullopt;
      return value;
    }
  }

 private:
  using Document = std::conditional_t<std::same_as<T, nlohmann::ordered_json>, T, nlohmann::json>;

  static std::string print(const Document& document) {
    require_finite(document);
    return document.dump();
  }
};

}  // namespace cachestore::detail

/// An empty optional member is `null`. This is less specialised than the usual form, so a program's own one wins.
template <cachestore::detail::StdOptional T>
struct nlohmann::adl_serializer<T, void> {
  template <class Json>
    requires std::is_constructible_v<Json, const typename T::value_type&>
  static void to_json(Json& document, const T& value) {
    document = value ? Json(*value) : Json(nullptr);
  }

  template <class Json>
  static void from_json(const Json& document, T& value) {
    value.reset();
    if (!document.is_null()) value.emplace(document.template get<typename T::value_type>());
  }
};
