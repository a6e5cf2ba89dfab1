#include <cachestore/codec.hpp>

#include <stdexcept>

#include "entry/bytes.hpp"

namespace cachestore::detail {
namespace {

template <class Number>
bool spell(std::string_view& bytes, std::string& digits) {
  if (bytes.size() < sizeof(Number)) return false;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  digits = to_decimal(+number);
  return true;
}

template <class... Numbers>
bool spell_any(std::string_view& bytes, std::uint8_t layout, std::string& digits) {
  return ((layout == packing::of<Numbers>() && spell<Numbers>(bytes, digits)) || ...);
}

}  // namespace

void append_chunk(std::string& out, std::string_view chunk) {
  if (chunk.size() > UINT32_MAX) throw std::length_error("an element is larger than 4 GiB");
  append_number<4>(out, chunk.size());
  out += chunk;
}

std::optional<std::string_view> take_chunk(std::string_view& bytes) {
  const auto size = take_number<4>(bytes);
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view chunk = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return chunk;
}

std::optional<std::string_view> take_element(std::string_view& bytes, std::uint8_t layout, std::string& digits) {
  if (layout == packing::chunks) return take_chunk(bytes);
  if (!spell_any<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
                 std::uint64_t, float, double>(bytes, layout, digits)) {
    return std::nullopt;
  }
  return digits;
}

std::string BuiltInCodec<Fields>::encode(const Fields& fields) {
  std::string out;
  for (const auto& [name, value] : fields) {
    append_chunk(out, name);
    append_chunk(out, value);
  }
  return out;
}

std::optional<Fields> BuiltInCodec<Fields>::decode(std::string_view bytes) {
  Fields fields;
  while (!bytes.empty()) {
    const auto name = take_chunk(bytes);
    const auto value = take_chunk(bytes);
    if (!name || !value) return std::nullopt;
    fields.emplace_hint(fields.end(), *name, *value);
  }
  return fields;
}

}  // namespace cachestore::detail
