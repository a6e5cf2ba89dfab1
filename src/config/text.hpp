#pragma once

// What the parsers of configuration share. All of it is ASCII, whatever the program's locale.

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cachestore::detail {

inline constexpr std::string_view spaces = " \t\r\n";
inline constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

constexpr std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(spaces);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

constexpr bool contains(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

/// Removes and returns the first `size` characters, or all if there are fewer.
constexpr std::string_view take(std::string_view& text, std::size_t size) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

/// Removes what stands up to the first `separator`, and the separator. Returns the former.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = take(text, text.find(separator));
  take(text, 1);
  return taken;
}

/// Empty unless all of `text` is one number that fits.
template <class Number, class... Format>
std::optional<Number> parse_number(std::string_view text, Format... format) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(std::to_address(text.begin()), end, number, format...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

}  // namespace cachestore::detail
