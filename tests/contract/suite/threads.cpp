#include "threads.hpp"

#include <stdexcept>
#include <thread>
#include <vector>

namespace cachestore::contract {

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return true;
}

void in_parallel(int threads, const std::function<void(int thread)>& body) {
  Gate start;
  std::vector<std::future<void>> runs;
  runs.reserve(static_cast<std::size_t>(threads));
  for (int thread = 0; thread < threads; ++thread) {
    runs.push_back(std::async(std::launch::async, [&, thread] {
      start.wait();
      body(thread);
    }));
  }
  start.open();
  for (std::future<void>& run : runs) run.get();
}

void Gate::open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  opened_.notify_all();
}

void Gate::wait() {
  std::unique_lock lock(mutex_);
  if (!opened_.wait_for(lock, patience, [this] { return open_; })) throw std::runtime_error("a gate was never opened");
}

}  // namespace cachestore::contract
