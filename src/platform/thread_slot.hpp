#pragma once

// Each thread that asks is given a slot, and gives it back when it ends. Slots are never freed, and the lowest free
// one is given first, so there are only as many as there have ever been threads at one time.

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace cachestore::detail {

inline constexpr std::size_t cache_line = 64;

struct alignas(cache_line) ThreadSlot {
  /// This thread's. It may be called at any point of a thread's life, its destructors included.
  static ThreadSlot& mine() {
    ThreadSlot* const slot = current;
    return slot != nullptr ? *slot : claim();
  }

  /// Starts the list of all slots, taken or free.
  static ThreadSlot* first();
  static std::size_t count();

  /// What the owner has announced to memory reclamation. It is zero in a free slot.
  std::atomic<std::uint64_t> epoch{0};
  std::atomic<ThreadSlot*> next{nullptr};
  std::atomic<bool> taken{true};
  std::size_t index = 0;

 private:
  friend class SlotOwnership;
  static ThreadSlot& claim();

  // A plain pointer needs no guard and has no destructor, so it is valid as long as the thread runs.
  static inline constinit thread_local ThreadSlot* current = nullptr;
};

/// A `T` for each thread, on cache lines of its own. A new thread inherits the `T` of one that has ended.
template <std::default_initializable T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() {
    for (auto& block : blocks_) delete[] block.load();
  }

  T& local() {
    const std::size_t index = ThreadSlot::mine().index;
    if (index < near_count) [[likely]] {
      return near_[index].value;
    }
    return far(index);
  }

  /// Visits every `T`, some of which no thread has used. Their owners may be using them meanwhile.
  template <std::invocable<const T&> Visit>
  void for_each(Visit visit) const {
    for (const Padded& padded : near_) visit(padded.value);
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
      const Padded* const block = blocks_[number].load(std::memory_order_acquire);
      for (std::size_t i = 0; block != nullptr && i < near_count << number; ++i) visit(block[i].value);
    }
  }

 private:
  struct alignas(cache_line) Padded {
    T value{};
  };

  static constexpr std::size_t near_count = 32;

  // Block n holds the indexes from `near_count << n` up to twice that.
  [[gnu::noinline]] T& far(std::size_t index) {
    const std::size_t size = std::bit_floor(index);
    auto& place = blocks_[static_cast<std::size_t>(std::countr_zero(size / near_count))];
    Padded* block = place.load(std::memory_order_acquire);
    if (block == nullptr) {
      auto made = std::make_unique<Padded[]>(size);  // NOLINT(*-avoid-c-arrays): its size is not a constant.
      if (place.compare_exchange_strong(block, made.get())) block = made.release();
    }
    return block[index - size].value;
  }

  std::array<Padded, near_count> near_{};
  std::array<std::atomic<Padded*>, 18> blocks_{};  // Room for twice the threads that Linux allows.
};

}  // namespace cachestore::detail
