#include "platform/scheduler.hpp"

#include "platform/random.hpp"

namespace cachestore::detail {
namespace {

class SystemScheduler final : public Scheduler {
 public:
  Deadline now() override { return Deadline::clock::now(); }
  std::uint64_t random() override { return random_bits(); }
  const void* caller() override {
    thread_local const char self = 0;
    return &self;
  }
  void wait(const FutexWord& word, std::uint32_t seen, Deadline deadline) override { futex_wait(word, seen, deadline); }
  void wake(const FutexWord& word) override { futex_wake_all(&word); }
};

}  // namespace

Scheduler& Scheduler::system() {
  static SystemScheduler scheduler;
  return scheduler;
}

}  // namespace cachestore::detail
