#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cachestore::detail::table_parts {

/// A queue in one array that follows its length. Unlike `std::deque` it allocates nothing when new or when steady.
template <class T>
class Ring {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// Counts from the oldest.
  [[nodiscard]] const T& operator[](std::size_t position) const { return items_[place(position)]; }

  void push(const T& item) {
    if (size_ == items_.size() || (size_ < items_.size() / 4 && items_.size() > small)) refit();
    items_[place(size_++)] = item;
  }

  T pop() {
    const T item = items_[head_];
    head_ = static_cast<std::uint32_t>(place(1));
    --size_;
    return item;
  }

 private:
  static constexpr std::size_t small = 128;

  [[nodiscard]] std::size_t place(std::size_t position) const {
    const std::size_t unwrapped = head_ + position;
    return unwrapped < items_.size() ? unwrapped : unwrapped - items_.size();
  }

  [[gnu::noinline]] void refit() {
    std::vector<T> items(std::size_t{size_} + (size_ / 2) + 8);
    for (std::size_t i = 0; i < size_; ++i) items[i] = (*this)[i];
    items_.swap(items);
    head_ = 0;
  }

  std::vector<T> items_;
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace cachestore::detail::table_parts
