#pragma once

// A raw container is one JSON document, which any client can read.

#include <stdexcept>

#include <cachestore/codec.hpp>
#include <cachestore/export.hpp>

namespace cachestore::detail {

/// These throw on text that is not UTF-8, and on a document of another shape.
CACHESTORE_API std::string text_to_document(std::string_view text);
CACHESTORE_API std::string text_from_document(std::string_view document);
CACHESTORE_API std::string fields_to_document(const Fields& fields);
CACHESTORE_API Fields fields_from_document(std::string_view document);
CACHESTORE_API std::vector<std::string> split_document(std::string_view array);

/// Throws on a document nested so deep that copying or printing it could overflow the stack.
CACHESTORE_API void require_shallow(std::string_view document);

template <Cacheable T>
std::string to_document(const T& value) {
  constexpr ValueKind kind = kind_of<T>();
  if constexpr (kind == ValueKind::text) {
    return text_to_document(value);
  } else if constexpr (kind == ValueKind::fields) {
    return fields_to_document(value);
  } else if constexpr (kind == ValueKind::optional) {
    return value ? to_document(*value) : "null";
  } else if constexpr (kind == ValueKind::list) {
    std::string out = "[";
    for (const auto& item : value) {
      if (out.size() > 1) out += ',';
      out += to_document<typename T::value_type>(item);
    }
    return out += ']';
  } else if constexpr (kind == ValueKind::custom || kind == ValueKind::msgpack) {
    throw std::invalid_argument("a raw container is a JSON document, and its elements are not JSON types");
  } else {
    if constexpr (kind == ValueKind::floating) {
      if (!__builtin_isfinite(value)) throw std::invalid_argument("JSON has no NaN or infinity");
    }
    return Codec<T>::encode(value);
  }
}

template <Cacheable T>
std::optional<T> from_document(std::string_view document) {
  constexpr ValueKind kind = kind_of<T>();
  if constexpr (kind == ValueKind::text) {
    return text_from_document(document);
  } else if constexpr (kind == ValueKind::fields) {
    return fields_from_document(document);
  } else if constexpr (kind == ValueKind::optional) {
    if (document == "null") return std::optional<T>(std::in_place);
    auto value = from_document<typename T::value_type>(document);
    return value ? std::optional<T>(std::in_place, std::move(value)) : std::optional<T>();
  } else if constexpr (kind == ValueKind::list) {
    T items;
    for (const std::string& element : split_document(document)) {
      auto item = from_document<typename T::value_type>(element);
      if (!item) return std::nullopt;
      items.push_back(std::move(*item));
    }
    return items;
  } else {
    return Codec<T>::decode(document);
  }
}

}  // namespace cachestore::detail
