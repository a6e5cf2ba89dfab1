#pragma once

// What must hold of each parser, whatever the bytes. The fuzzers and the seeded tests call the same functions.

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace cachestore::fuzz {

/// Each throws when a property does not hold.
void check_entry(std::string_view bytes);
void check_glob(std::string_view bytes);
void check_units(std::string_view bytes);
void check_url(std::string_view bytes);

inline void require(bool holds, const char* property) {
  if (!holds) throw std::runtime_error(property);
}

/// Draws values from the front of some bytes, and zeros once they run out.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number(std::size_t size) {
    std::uint64_t result = 0;
    for (const char byte : take(size)) result = result << 8 | static_cast<unsigned char>(byte);
    return result;
  }
  bool flag() { return number(1) % 2 != 0; }
  std::string_view text(std::size_t longest) { return take(number(1) % (longest + 1)); }
  template <class Choices>
  const auto& one_of(const Choices& choices) {
    return choices[number(1) % choices.size()];
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

}  // namespace cachestore::fuzz
