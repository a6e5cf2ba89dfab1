#include "simulation/fiber.hpp"

#include <cxxabi.h>

#include <utility>

// Weak, so they are null in a build without the sanitizer.
extern "C" {
// NOLINTBEGIN(readability-*)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_stack, std::size_t* old_size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
// NOLINTEND(readability-*)
}

namespace cachestore::simulation {
namespace {

constexpr std::size_t stack_size = std::size_t{256} << 10;

/// A thread's exceptions in the Itanium C++ ABI. A fiber may suspend inside a `catch`, so each needs its own.
struct Exceptions {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

Exceptions& exceptions() { return *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals()); }

// `makecontext` cannot pass a pointer.
thread_local Fiber* resumed = nullptr;

}  // namespace

Fiber::Fiber() : stack_(std::make_unique_for_overwrite<std::byte[]>(stack_size)) {
  getcontext(&inside_.context);
  inside_.stack = inside_.context.uc_stack.ss_sp = stack_.get();
  inside_.stack_size = inside_.context.uc_stack.ss_size = stack_size;
  makecontext(&inside_.context, enter, 0);
  if (__tsan_create_fiber == nullptr) return;
  inside_.thread = __tsan_create_fiber(0);
  outside_.thread = __tsan_get_current_fiber();
}

Fiber::~Fiber() {
  if (inside_.thread != nullptr) __tsan_destroy_fiber(inside_.thread);
}

void Fiber::resume() {
  resumed = this;
  jump(outside_, inside_);
}

void Fiber::enter() {
  Fiber& self = *resumed;
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(nullptr, &self.outside_.stack, &self.outside_.stack_size);
  }
  while (true) {
    self.body_();
    self.body_ = nullptr;
    self.suspend();
  }
}

void Fiber::jump(Side& from, Side& to) {
  const Exceptions own = std::exchange(exceptions(), {});
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_size);
  if (to.thread != nullptr) __tsan_switch_to_fiber(to.thread, 0);
  swapcontext(&from.context, &to.context);
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  exceptions() = own;
}

}  // namespace cachestore::simulation
