#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace cachestore::detail {

/// A pattern over bytes: `*`, `?`, `[a-z]`, `[^a-z]` or `[!a-z]`, and `\` before a byte that is meant as itself.
class Glob {
 public:
  static constexpr std::size_t max_size = 1024;

  /// Throws `std::invalid_argument` for a pattern that is malformed or too long.
  explicit Glob(std::string_view pattern);

  /// Takes at most the pattern's length times the text's.
  [[nodiscard]] bool matches(std::string_view text) const;

  /// What every match begins with.
  [[nodiscard]] const std::string& literal_prefix() const { return literal_prefix_; }

 private:
  struct Step {
    bool is_star = false;
    std::bitset<256> accepts{};
  };

  std::vector<Step> steps_;
  std::string literal_prefix_;
};

}  // namespace cachestore::detail
