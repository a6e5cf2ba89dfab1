#include "platform/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <vector>

namespace cachestore::detail {

std::atomic<std::uint64_t> current_fork_generation{1};

class ForkRegistry {
 public:
  // Never destroyed: a store with static storage may outlive any other static.
  static ForkRegistry& instance() {
    static auto* const registry = new ForkRegistry;
    return *registry;
  }

  void add(ForkHooks* hooks) {
    const std::lock_guard lock(mutex_);
    hooks_.push_back(hooks);
  }

  void remove(ForkHooks* hooks) {
    const std::lock_guard lock(mutex_);
    hooks_.erase(std::find(hooks_.rbegin(), hooks_.rend(), hooks).base() - 1);
  }

 private:
  ForkRegistry() {
    pthread_atfork([] { instance().prepare(); }, [] { instance().resume(&ForkHooks::parent_); },
                   [] {
                     ++current_fork_generation;
                     instance().resume(&ForkHooks::child_);
                   });
  }

  void prepare() {
    mutex_.lock();
    std::for_each(hooks_.rbegin(), hooks_.rend(), [](ForkHooks* hooks) {
      if (hooks->prepare_) hooks->prepare_();
    });
  }

  void resume(std::function<void()> ForkHooks::* callback) {
    for (ForkHooks* hooks : hooks_) {
      if (hooks->*callback) (hooks->*callback)();
    }
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::vector<ForkHooks*> hooks_;
};

namespace {

// The generation must move even in a program that makes no hooks.
[[maybe_unused]] const ForkRegistry& registered_at_load = ForkRegistry::instance();

}  // namespace

ForkHooks::ForkHooks(std::function<void()> prepare, std::function<void()> parent, std::function<void()> child)
    : prepare_(std::move(prepare)), parent_(std::move(parent)), child_(std::move(child)) {
  ForkRegistry::instance().add(this);
}

ForkHooks::~ForkHooks() { ForkRegistry::instance().remove(this); }

}  // namespace cachestore::detail
