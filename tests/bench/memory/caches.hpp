#pragma once

// The store and its peers behind the same two calls. Each `fetch` copies the value out into a new string.

#include <absl/container/flat_hash_map.h>
#include <rocksdb/cache.h>

#include <chrono>
#include <cstddef>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <unordered_map>

#include <cachestore/stores.hpp>

namespace cachestore::bench {

/// With an expiry, which no peer has.
class Ours {
 public:
  static constexpr const char* name = "cachestore";

  explicit Ours(std::size_t capacity)
      : store_({.size = std::size_t{16} << 30, .max_entries = capacity},
               {.defaults = {.expires_in = std::chrono::hours(1)}}) {}

  std::string fetch(std::string_view key, const std::string& loaded) {
    return store_.fetch(key, [&] { return loaded; });
  }
  void write(std::string_view key, const std::string& value) { store_.write(key, value); }
  CacheStore& store() { return store_; }

 private:
  MemoryStore store_;
};

/// Holds each value in one allocation, after its length.
class RocksCache {
 public:
  std::string fetch(std::string_view key, const std::string& loaded) {
    rocksdb::Cache::Handle* const handle = cache_->Lookup(key);
    if (handle == nullptr) {
      write(key, loaded);
      return loaded;
    }
    const auto* const size = static_cast<const std::size_t*>(cache_->Value(handle));
    std::string value(reinterpret_cast<const char*>(size + 1), *size);
    cache_->Release(handle);
    return value;
  }

  void write(std::string_view key, const std::string& value) {
    auto* const size = new (::operator new(sizeof(std::size_t) + value.size())) std::size_t(value.size());
    std::memcpy(size + 1, value.data(), value.size());
    (void)cache_->Insert(key, size, 1, [](const rocksdb::Slice&, void* block) { ::operator delete(block); });
  }

 protected:
  static constexpr int shard_bits = 4;

  explicit RocksCache(std::shared_ptr<rocksdb::Cache> cache) : cache_(std::move(cache)) {}

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
};

/// Takes only keys of 16 bytes. An insert may leave an older value in place, which spares its writes some work.
class HyperClock : public RocksCache {
 public:
  static constexpr const char* name = "RocksDB HyperClockCache";
  static constexpr std::size_t key_size = 16;

  explicit HyperClock(std::size_t capacity)
      : RocksCache(
            rocksdb::HyperClockCacheOptions(capacity, 1, shard_bits, false, nullptr, rocksdb::kDontChargeCacheMetadata)
                .MakeSharedCache()) {}
};

class RocksLru : public RocksCache {
 public:
  static constexpr const char* name = "RocksDB LRUCache";

  explicit RocksLru(std::size_t capacity)
      : RocksCache(rocksdb::NewLRUCache(capacity, shard_bits, false, 0.5, nullptr, rocksdb::kDefaultToAdaptiveMutex,
                                        rocksdb::kDontChargeCacheMetadata)) {}
};

/// As it is usually written, from the standard library.
class LockedLru {
 public:
  static constexpr const char* name = "mutex and LRU list";

  explicit LockedLru(std::size_t capacity) : capacity_(capacity) {}

  std::string fetch(std::string_view key, const std::string& loaded) {
    {
      const std::lock_guard lock(mutex_);
      if (const Entry* const entry = use(key)) return entry->value;
      ++misses_;
    }
    write(key, loaded);
    return loaded;
  }

  void write(std::string_view key, const std::string& value) {
    const std::lock_guard lock(mutex_);
    if (Entry* const entry = use(key)) {
      entry->value = value;
      return;
    }
    if (order_.size() == capacity_) {
      places_.erase(order_.back().key);
      order_.pop_back();
    }
    order_.push_front({std::string(key), value});
    places_.emplace(order_.front().key, order_.begin());
  }

  [[nodiscard]] std::size_t misses() const { return misses_; }

 private:
  struct Entry {
    std::string key;
    std::string value;
  };

  Entry* use(std::string_view key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    order_.splice(order_.begin(), order_, found->second);
    return &order_.front();
  }

  std::size_t capacity_;
  std::size_t misses_ = 0;
  std::mutex mutex_;
  std::list<Entry> order_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> places_;
};

/// No lock, bound or expiry, so threads may only hit.
class BareMap {
 public:
  static constexpr const char* name = "absl::flat_hash_map (the limit)";

  explicit BareMap(std::size_t /*capacity*/) {}

  std::string fetch(std::string_view key, const std::string& loaded) {
    const auto found = map_.find(absl_view(key));
    return found != map_.end() ? found->second : loaded;
  }
  void write(std::string_view key, const std::string& value) { map_[absl_view(key)] = value; }

 private:
  static absl::string_view absl_view(std::string_view text) { return {text.data(), text.size()}; }

  absl::flat_hash_map<std::string, std::string> map_;
};

}  // namespace cachestore::bench
