#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace cachestore::simulation {

/// A stack that runs one body after another, and only while its owner waits in `resume`.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// The body begins at the next `resume`. It must not throw.
  void assign(std::function<void()> body) { body_ = std::move(body); }
  [[nodiscard]] bool is_idle() const { return !body_; }

  /// Returns when the body suspends or ends.
  void resume();
  /// For the body.
  void suspend() { jump(inside_, outside_); }

 private:
  /// One side of the switch, with what the sanitizers know it by.
  struct Side {
    ucontext_t context{};
    const void* stack = nullptr;
    std::size_t stack_size = 0;
    void* thread = nullptr;
  };

  static void enter();
  static void jump(Side& from, Side& to);

  std::unique_ptr<std::byte[]> stack_;
  Side inside_;
  Side outside_;
  std::function<void()> body_;
};

}  // namespace cachestore::simulation
