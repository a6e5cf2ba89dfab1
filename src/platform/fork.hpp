#pragma once

// Only the forking thread lives on in a child, so what other threads were doing there is never finished. State
// therefore either stays behind (PerProcess) or is changed under a lock that fork waits for (ForkSafeMutex).

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace cachestore::detail {

extern std::atomic<std::uint64_t> current_fork_generation;

/// Starts at 1, and is greater in a child than in its parent.
inline std::uint64_t fork_generation() { return current_fork_generation.load(std::memory_order_relaxed); }

/// Runs callbacks around every fork while it lives. `prepare` runs newest first, the others oldest first.
class ForkHooks {
 public:
  ForkHooks(std::function<void()> prepare, std::function<void()> parent, std::function<void()> child);
  ForkHooks(const ForkHooks&) = delete;
  ForkHooks& operator=(const ForkHooks&) = delete;
  ~ForkHooks();

 private:
  friend class ForkRegistry;
  std::function<void()> prepare_;
  std::function<void()> parent_;
  std::function<void()> child_;
};

/// A mutex that no thread holds across a fork. Its holder neither takes nor makes another one.
class ForkSafeMutex {
 public:
  void lock() { mutex_.lock(); }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
  ForkHooks hooks_{[this] { lock(); }, [this] { unlock(); }, [this] { unlock(); }};
};

/// A `T` for each process, made on first use. A child never destroys its parent's: that would join threads that do
/// not exist and shut down sockets that the parent still uses. Racing first uses may make a spare and destroy it.
template <class T>
class PerProcess {
 public:
  PerProcess() : PerProcess([] { return std::make_unique<T>(); }) {}
  explicit PerProcess(std::function<std::unique_ptr<T>()> make) : make_(std::move(make)) {}
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (existing() != nullptr) delete current_.load();
  }

  T& get() {
    Instance* seen = current_.load(std::memory_order_acquire);
    if (seen != nullptr && seen->generation == fork_generation()) return *seen->value;
    auto made = std::make_unique<Instance>(Instance{fork_generation(), make_()});
    if (current_.compare_exchange_strong(seen, made.get())) seen = made.release();
    return *seen->value;
  }

  T* operator->() { return &get(); }

  /// Null when this process has not made its own yet.
  [[nodiscard]] T* existing() const {
    const Instance* seen = current_.load(std::memory_order_acquire);
    return seen != nullptr && seen->generation == fork_generation() ? seen->value.get() : nullptr;
  }

 private:
  struct Instance {
    std::uint64_t generation;
    std::unique_ptr<T> value;
  };

  std::function<std::unique_ptr<T>()> make_;
  std::atomic<Instance*> current_{nullptr};
};

}  // namespace cachestore::detail
