#include "config/url_query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/text.hpp"
#include "config/units.hpp"
#include "config/url_syntax.hpp"

namespace cachestore::detail {
namespace {

/// Only the leading word: in `password:secret` the rest is a value whose '=' was mistyped.
std::string_view quotable(std::string_view name) {
  constexpr std::size_t longest = 64;
  constexpr std::string_view word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  return name.substr(0, std::min(name.find_first_not_of(word), longest));
}

}  // namespace

Query::Query(std::string_view query) {
  bool follows_password = false;
  while (!query.empty()) {
    std::string_view pair = trim(take_until(query, '&'));
    if (pair.empty()) continue;
    const bool has_value = contains(pair, '=');
    std::string name(trim(take_until(pair, '=')));
    const bool is_password = lower_case(name).ends_with("password");
    left_.push_back({std::move(name), has_value ? std::optional(trim(pair)) : std::nullopt, follows_password});
    follows_password = follows_password || is_password;
  }
}

std::optional<std::string> Query::take_text(std::string_view name) {
  known_.push_back(name);
  const auto named = [&](const Parameter& parameter) { return lower_case(parameter.name) == name; };
  const auto found = std::ranges::find_if(left_, named);
  if (found == left_.end()) return std::nullopt;
  const auto value = found->value;
  if (std::erase_if(left_, named) > 1) refuse_url(fmt::format("parameter '{}' is given more than once", name));
  if (!value) refuse_url(fmt::format("parameter '{}' needs '=' and a value", name));
  return percent_decode(*value, name);
}

template <class Parse>
auto Query::take_parsed(std::string_view name, Parse parse, std::string_view forms) {
  const auto text = take_text(name);
  const auto value = text ? parse(*text) : std::nullopt;
  if (text && !value) refuse_url(fmt::format("{} must be {}", name, forms));
  return value;
}

std::optional<Duration> Query::take_duration(std::string_view name) {
  return take_parsed(name, parse_duration, duration_forms);
}

std::optional<std::size_t> Query::take_size(std::string_view name) { return take_parsed(name, parse_size, size_forms); }

std::optional<std::size_t> Query::take_count(std::string_view name) {
  return take_parsed(name, parse_number<std::size_t>, "a whole number");
}

void Query::refuse(std::string_view prefix, std::string_view cause) const {
  for (const Parameter& parameter : left_) {
    if (!lower_case(parameter.name).starts_with(prefix)) continue;
    // After a password, this may be the rest of it.
    if (parameter.follows_password) {
      refuse_url(fmt::format("write '&' in a password as %26, or else a parameter after it {}", cause));
    }
    refuse_url(fmt::format("parameter '{}' {}", quotable(parameter.name), cause));
  }
}

void Query::refuse_unknown() const {
  if (!left_.empty()) refuse("", fmt::format("is unknown; this scheme takes {}", fmt::join(known_, ", ")));
}

}  // namespace cachestore::detail
