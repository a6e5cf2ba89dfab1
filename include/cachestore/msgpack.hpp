#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

#include <msgpack.hpp>

#include <cachestore/codec.hpp>

namespace cachestore {
namespace detail::packed {

template <class T>
std::string pack(const T& value) {
  struct {
    std::string bytes;
    void write(const char* data, std::size_t size) { bytes.append(data, size); }
  } out;
  msgpack::pack(out, value);
  return std::move(out.bytes);
}

/// Whether the bytes are one whole value, of a depth that the stack can bear. Unpacking allocates what each length
/// claims, so this walk comes first.
inline bool well_formed(std::string_view bytes) {
  constexpr int max_depth = 256;
  struct : msgpack::null_visitor {
    int depth = 0;
    bool start_array(std::uint32_t /*size*/) { return ++depth <= max_depth; }
    bool start_map(std::uint32_t /*size*/) { return ++depth <= max_depth; }
    bool end_array() { return --depth >= 0; }
    bool end_map() { return --depth >= 0; }
  } visitor;
  std::size_t used = 0;
  return msgpack::parse(bytes.data(), bytes.size(), used, visitor) && used == bytes.size();
}

/// True of two encodings of one value, in which unordered containers may differ in order.
inline bool same_but_for_order(std::string_view left, std::string_view right) {
  if (left == right) return true;
  std::array<std::ptrdiff_t, 256> balance{};
  for (const char byte : left) ++balance[static_cast<std::uint8_t>(byte)];
  for (const char byte : right) --balance[static_cast<std::uint8_t>(byte)];
  return balance == decltype(balance){};
}

/// Whether each element and member of `written` has its source in `stored`.
inline bool covers(const msgpack::object& stored, const msgpack::object& written) {
  if (stored.type != written.type) return true;
  if (written.type == msgpack::type::ARRAY) {
    const std::span elements(written.via.array.ptr, written.via.array.size);
    return stored.via.array.size >= elements.size() &&
           std::ranges::equal(std::span(stored.via.array.ptr, elements.size()), elements, covers);
  }
  if (written.type != msgpack::type::MAP) return true;
  std::unordered_map<std::string, const msgpack::object*> sources;
  for (const auto& member : std::span(stored.via.map.ptr, stored.via.map.size)) {
    sources.emplace(packed::pack(member.key), &member.val);
  }
  return std::ranges::all_of(std::span(written.via.map.ptr, written.via.map.size), [&](const auto& member) {
    const auto source = sources.find(packed::pack(member.key));
    return source != sources.end() && covers(*source->second, member.val);
  });
}

template <class T>
T convert(const msgpack::object& stored) {
  if constexpr (std::default_initializable<T> && !msgpack::has_as<T>::value) {
    T value{};  // `as` would leave a missing field uninitialised.
    stored.convert(value);
    return value;
  } else {
    return stored.as<T>();
  }
}

}  // namespace detail::packed

/// Stores a type that msgpack-cxx converts:
///
///     template <> struct cachestore::Codec<Point> : cachestore::MsgpackCodec<Point> {};
///
/// Stored bytes with extra fields are read; those that lack a field are a miss.
template <std::move_constructible T>
struct MsgpackCodec {
  static constexpr ValueKind kind = ValueKind::msgpack;

  static std::string encode(const T& value) {
    std::string bytes = detail::packed::pack(value);
    if (!detail::packed::well_formed(bytes)) throw std::invalid_argument("a MessagePack value is nested too deeply");
    return bytes;
  }

  static std::optional<T> decode(std::string_view bytes) {
    namespace packed = detail::packed;
    if (!packed::well_formed(bytes)) return std::nullopt;
    const msgpack::object_handle stored = msgpack::unpack(bytes.data(), bytes.size());
    std::optional<T> value(std::in_place, packed::convert<T>(*stored));
    // msgpack-cxx skips a missing field in silence, so the only sign of one is in what the value writes back.
    const std::string written = packed::pack(*value);
    if (packed::same_but_for_order(bytes, written)) return value;
    if (!packed::covers(*stored, *msgpack::unpack(written.data(), written.size()))) return std::nullopt;
    return value;
  }
};

}  // namespace cachestore
