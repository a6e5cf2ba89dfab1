#include "entry/glob.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/properties.hpp"

namespace cachestore::fuzz {
namespace {

using detail::Glob;

/// The reference: it reads the pattern once, and tracks every length of text that the part so far can match.
class Reference {
 public:
  Reference(std::string_view pattern, std::string_view text) : pattern_(pattern), text_(text) {}

  /// Throws `std::out_of_range` for a pattern that ends too soon.
  bool matches() {
    std::vector<bool> reached(text_.size() + 1);
    reached[0] = true;
    while (at_ < pattern_.size()) {
      std::vector<bool> next(reached.size());
      if (pattern_[at_] == '*') {
        ++at_;
        std::fill(next.begin() + (std::ranges::find(reached, true) - reached.begin()), next.end(), true);
      } else {
        const Choice choice = read_choice();
        for (std::size_t i = 0; i < text_.size(); ++i) next[i + 1] = reached[i] && choice.takes(text_[i]);
      }
      reached = next;
    }
    return reached.back();
  }

 private:
  struct Choice {
    bool negated = false;
    std::vector<std::pair<unsigned char, unsigned char>> ranges{};

    [[nodiscard]] bool takes(unsigned char byte) const {
      return negated != std::ranges::any_of(ranges, [&](auto range) {
               return (range.first <= byte && byte <= range.second) || (range.second <= byte && byte <= range.first);
             });
    }
  };

  unsigned char read_byte() {
    if (pattern_.at(at_) == '\\') ++at_;
    return pattern_.at(at_++);
  }

  Choice read_choice() {
    const char opening = pattern_[at_];
    if (opening != '?' && opening != '[') {
      const unsigned char byte = read_byte();
      return {.ranges = {{byte, byte}}};
    }
    ++at_;
    if (opening == '?') return {.negated = true};
    Choice choice{.negated = pattern_.at(at_) == '^' || pattern_.at(at_) == '!'};
    if (choice.negated) ++at_;
    while (pattern_.at(at_) != ']') {
      const unsigned char first = read_byte();
      const bool is_range = pattern_.at(at_) == '-' && pattern_.at(at_ + 1) != ']';
      if (is_range) ++at_;
      choice.ranges.emplace_back(first, is_range ? read_byte() : first);
    }
    ++at_;
    return choice;
  }

  std::string_view pattern_;
  std::string_view text_;
  std::size_t at_ = 0;
};

void check_against_reference(std::string_view pattern, std::string_view text) {
  std::optional<bool> expected;
  try {
    if (pattern.size() <= Glob::max_size) expected = Reference(pattern, text).matches();
  } catch (const std::out_of_range&) {
  }
  try {
    const Glob glob(pattern);
    require(glob.matches(text) == expected, "a glob agrees with the reference");
    require(!*expected || text.starts_with(glob.literal_prefix()), "every match has the literal prefix");
  } catch (const std::invalid_argument&) {
    require(!expected, "only a malformed or overlong glob is refused");
  }
}

void check_escaping(std::string_view text) {
  std::string pattern;
  for (const char byte : text) pattern += {'\\', byte};
  const Glob glob(pattern);
  require(glob.matches(text) && glob.literal_prefix() == text, "escaped text matches itself");
  require(!glob.matches(std::string(text) + 'x'), "escaped text matches nothing longer");
}

}  // namespace

void check_glob(std::string_view bytes) {
  Input input(bytes);
  const std::string_view text = input.text(24);
  check_against_reference(input.rest(), text);
  check_escaping(text);
}

}  // namespace cachestore::fuzz
