#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include <cachestore/events.hpp>

namespace cachestore::detail {

/// Counts events and hands them to the user's listener. Call it under no lock.
class Reporter {
 public:
  explicit Reporter(std::function<void(const Event&)> listener = nullptr) : listener_(std::move(listener)) {}

  void report(const Event& event) noexcept;

  [[nodiscard]] std::uint64_t errors() const { return errors_.load(std::memory_order_relaxed); }

 private:
  std::function<void(const Event&)> listener_;
  std::atomic<std::uint64_t> errors_{0};
};

/// Calls a user's listener, drops what it throws, and mutes notices of the same type that the listener itself causes:
/// one that uses the store would otherwise recurse without end.
template <class Notice>
void notify(const std::function<void(const Notice&)>& listener, const Notice& notice) noexcept {
  thread_local const void* running = nullptr;
  if (running == &listener) return;
  const void* const outer = std::exchange(running, &listener);
  try {
    listener(notice);
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell.
  }
  running = outer;
}

}  // namespace cachestore::detail
