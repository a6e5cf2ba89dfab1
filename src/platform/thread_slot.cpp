#include "platform/thread_slot.hpp"

#include <pthread.h>

namespace cachestore::detail {
namespace {

// All of this is constant-initialised and never destroyed, so it works before and after `main`.
constinit std::atomic<ThreadSlot*> first_slot{nullptr};
constinit std::atomic<std::size_t> slot_count{0};
constinit pthread_once_t hooks_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t exit_key{};
constinit std::atomic<bool> exit_key_exists{false};

ThreadSlot& take_slot() {
  std::atomic<ThreadSlot*>* link = &first_slot;
  for (std::size_t index = 0;; ++index) {
    ThreadSlot* slot = link->load();
    if (slot == nullptr) {
      auto made = std::make_unique<ThreadSlot>();
      made->index = index;
      if (link->compare_exchange_strong(slot, made.get())) {
        ++slot_count;
        return *made.release();
      }
    }
    if (!slot->taken.load() && !slot->taken.exchange(true)) return *slot;
    link = &slot->next;
  }
}

void give_back(ThreadSlot& slot) {
  slot.epoch = 0;
  slot.taken = false;
}

// After `dlclose`, a thread that ends must not call into code that has been unmapped.
[[gnu::destructor]] void delete_exit_key() {
  if (exit_key_exists.exchange(false)) pthread_key_delete(exit_key);
}

}  // namespace

/// Frees the slots of threads that have ended, or that a fork has left behind.
class SlotOwnership {
 public:
  static void install() {
    // A key's destructor runs after those of `thread_local` objects, and runs again if a later one takes a slot.
    exit_key_exists = pthread_key_create(&exit_key, on_thread_exit) == 0;
    pthread_atfork(nullptr, nullptr, in_child);
  }

 private:
  static void on_thread_exit(void* slot) {
    ThreadSlot::current = nullptr;
    give_back(*static_cast<ThreadSlot*>(slot));
  }

  static void in_child() {
    for (ThreadSlot* slot = first_slot; slot != nullptr; slot = slot->next) {
      if (slot != ThreadSlot::current) give_back(*slot);
    }
  }
};

ThreadSlot* ThreadSlot::first() { return first_slot; }

std::size_t ThreadSlot::count() { return slot_count.load(std::memory_order_relaxed); }

ThreadSlot& ThreadSlot::claim() {
  pthread_once(&hooks_once, SlotOwnership::install);
  current = &take_slot();
  if (exit_key_exists) pthread_setspecific(exit_key, current);
  return *current;
}

}  // namespace cachestore::detail
