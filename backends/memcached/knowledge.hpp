#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "memcached/envelope.hpp"
#include "platform/fork.hpp"

namespace cachestore::detail::memcached {

/// What a store's connections to one server last saw of the namespaces' records.
///
/// The epoch moves when the records change, and when a connection gets its first answer, for the server may then have
/// restarted and be giving out the same CAS ids again. So within an epoch, a CAS id that one connection read is good
/// on any other that has been answered, and was checked against that epoch's records.
class Knowledge {
 public:
  struct View {
    std::uint64_t epoch = 0;
    Records records{};
  };

  explicit Knowledge(std::size_t record_count) : records_(record_count) {}

  void refresh(View& view) {
    if (view.epoch == epoch_) return;
    const std::scoped_lock lock(mutex_);
    view = {epoch_, records_};
  }

  /// Starts an epoch with what a read saw, and moves `view` there. False when another began during the read.
  bool advance(View& view, const Records& seen) {
    const std::scoped_lock lock(mutex_);
    const bool undisturbed = view.epoch == epoch_;
    records_ = seen;
    view = {++epoch_, seen};
    return undisturbed;
  }

 private:
  std::atomic<std::uint64_t> epoch_{1};
  ForkSafeMutex mutex_;
  Records records_;
};

}  // namespace cachestore::detail::memcached
