#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

#include "bench/harness.hpp"

namespace cachestore::bench {

inline constexpr std::array thread_counts{1, 2, 16};

inline std::string with_threads(std::string_view title, int threads) {
  return fmt::format("{}, {} thread{}", title, threads, threads == 1 ? "" : "s");
}

inline std::string numbered_key(std::size_t number, std::size_t size = 16) {
  return fmt::format("k{:0{}}", number, size - 1);
}

struct Shape {
  std::size_t keys = 10'000;
  std::size_t key_size = 16;
  std::size_t value_size = 100;
  double skew = 0.99;
};

/// A long run of requests, with the keys laid end to end so that finding the next costs nearly nothing.
class Workload {
 public:
  explicit Workload(const Shape& shape)
      : shape_(shape),
        length_(std::bit_floor(std::clamp<std::size_t>(shape.keys * 16, 1 << 16, 1 << 22))),
        value_(shape.value_size, 'v') {
    keys_.reserve(length_ * shape.key_size);
    for (const auto number : zipf(shape.keys, length_, 0, shape.skew)) keys_ += numbered_key(number, shape.key_size);
  }

  [[nodiscard]] const std::string& value() const { return value_; }

  /// A function from a call's number to its key. Each thread starts at its own place.
  [[nodiscard]] auto keys_of(int thread) const {
    const std::size_t start = static_cast<std::size_t>(thread) * (length_ / 16 * 7);
    return [keys = keys_.data(), size = shape_.key_size, mask = length_ - 1, start](std::size_t call) {
      return std::string_view(keys + (((start + call) & mask) * size), size);
    };
  }

  template <std::invocable<const std::string&> Visit>
  void for_each_key(Visit visit) const {
    for (std::size_t number = 0; number < shape_.keys; ++number) visit(numbered_key(number, shape_.key_size));
  }

 private:
  Shape shape_;
  std::size_t length_;
  std::string value_;
  std::string keys_;
};

}  // namespace cachestore::bench
