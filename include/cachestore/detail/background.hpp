#pragma once

// The threads behind ReadThrough. Each starts at its first job. A forked child begins with empty queues and threads
// of its own: the parent finishes what it had queued.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <cachestore/cache_store.hpp>
#include <cachestore/export.hpp>

namespace cachestore::detail {

/// Runs refreshes one at a time, and reports what they throw. The destructor waits for them.
class RefreshQueue {
 public:
  CACHESTORE_API explicit RefreshQueue(CacheStore& store);
  CACHESTORE_API ~RefreshQueue();

  /// Never blocks. Does nothing if the key is queued or the queue is full, since a later read will ask again.
  CACHESTORE_API void add(const std::string& key, std::function<void()> refresh);
  /// Waits for the refreshes that were added before the call.
  CACHESTORE_API void flush();

 private:
  class State;
  struct Instances;
  std::unique_ptr<Instances> instances_;
};

/// Saves the latest value of each key, with retries. The destructor waits for them.
class WriteQueue {
 public:
  struct Limits {
    std::size_t keys;
    int attempts;
    Millis first_delay;
  };

  CACHESTORE_API WriteQueue(CacheStore& store, Limits limits);
  CACHESTORE_API ~WriteQueue();

  /// Replaces the key's unsaved value, or else waits for room. `save` throws when it fails.
  CACHESTORE_API void add(const std::string& key, Object value, std::function<void()> save);
  /// The key's unsaved value, or null.
  [[nodiscard]] CACHESTORE_API Object find(const std::string& key) const;
  /// Waits for the values that were added before the call. Fails if a save ran out of attempts since the last flush.
  CACHESTORE_API Outcome flush();
  /// Waits until nothing is queued.
  CACHESTORE_API void drain();

 private:
  class State;
  struct Instances;
  std::unique_ptr<Instances> instances_;
};

}  // namespace cachestore::detail
