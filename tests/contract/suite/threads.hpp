#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>

namespace cachestore::contract {

/// Long enough for a loaded machine under a sanitizer. Only a failing test waits this long.
inline constexpr std::chrono::seconds patience{20};

/// Polls until `condition` holds. False when patience runs out.
bool eventually(const std::function<bool()>& condition);

/// Runs `body` on that many threads, which start together, and rethrows what one of them threw.
void in_parallel(int threads, const std::function<void(int thread)>& body);

/// Whether a call is still blocked a moment later.
template <class T>
bool still_waits(const std::future<T>& call) {
  return call.wait_for(std::chrono::milliseconds(15)) == std::future_status::timeout;
}

class Gate {
 public:
  void open();
  /// Throws when patience runs out, so that a failing test ends.
  void wait();

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
};

}  // namespace cachestore::contract
