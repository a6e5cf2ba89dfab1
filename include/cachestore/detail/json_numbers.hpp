#pragma once

// The checks on numbers that nlohmann/json leaves out. They are inline because the program's version of that library
// need not be the one that cachestore was built with.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

namespace cachestore::detail {

/// nlohmann/json would print NaN and infinity as `null`.
template <class Json>
void require_finite(const Json& node) {
  if (node.is_structured()) {
    for (const Json& child : node) require_finite(child);
  } else if (node.is_number_float() && !std::isfinite(node.template get<double>())) {
    throw std::invalid_argument("JSON has no NaN or infinity");
  }
}

using JsonNodes = std::vector<const nlohmann::json*>;

/// All that a document holds under one path of names. Array positions are ignored, since sets reorder their elements.
struct JsonPlace {
  std::multiset<long double> integers;
  std::multiset<long double> reals;
  std::size_t booleans = 0;
  std::map<std::string_view, JsonNodes> members;

  explicit JsonPlace(const JsonNodes& nodes) {
    for (const nlohmann::json* node : nodes) add(*node);
  }

  void add(const nlohmann::json& node) {
    if (node.is_array()) {
      for (const nlohmann::json& element : node) add(element);
    } else if (node.is_object()) {
      for (auto member = node.begin(); member != node.end(); ++member) members[member.key()].push_back(&*member);
    } else if (node.is_number()) {
      (node.is_number_float() ? reals : integers).insert(node.get<long double>());
    } else if (node.is_boolean()) {
      ++booleans;
    }
  }

  /// Crosses off a number that is here, either exactly or rounded to a floating type.
  bool take(long double number) {
    const auto take_from = [](std::multiset<long double>& numbers, long double wanted) {
      return !numbers.extract(wanted).empty();
    };
    return take_from(integers, number) || take_from(reals, static_cast<double>(number)) ||
           (std::abs(number) <= std::numeric_limits<float>::max() && take_from(reals, static_cast<float>(number)));
  }
};

/// What a cast to any integer type keeps of an integer.
inline std::uint8_t low_byte(long double integer) {
  return static_cast<std::uint8_t>(static_cast<int>(std::fmod(integer, 256.0L)));
}

/// Whether a stored number or boolean was cast to an integer of another value on its way to `written`. Other
/// differences are the type's own business, such as a field that it does not read.
inline bool narrowed(const JsonNodes& stored_nodes, const JsonNodes& written_nodes) {
  const JsonPlace stored(stored_nodes);
  JsonPlace written(written_nodes);
  const bool has_numbers = !written.integers.empty() || !written.reals.empty();
  if (stored.booleans > written.booleans && has_numbers) return true;

  std::set<std::uint8_t> low_bytes;
  for (const long double integer : written.integers) low_bytes.insert(low_byte(integer));
  const auto wrapped = [&](long double number) {
    return !written.take(number) && low_bytes.contains(low_byte(number));
  };
  const auto truncated = [&](long double number) { return !written.take(number) && !low_bytes.empty(); };
  if (std::ranges::any_of(stored.integers, wrapped) || std::ranges::any_of(stored.reals, truncated)) return true;

  return std::ranges::any_of(written.members, [&](const auto& member) {
    const auto source = stored.members.find(member.first);
    return source != stored.members.end() && narrowed(source->second, member.second);
  });
}

}  // namespace cachestore::detail
