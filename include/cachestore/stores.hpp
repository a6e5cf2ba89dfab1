#pragma once

// The concrete stores. None needs its server to be up when it is made, and each throws `ConfigError` for a
// configuration that cannot work.

#include <memory>
#include <string>
#include <string_view>

#include <cachestore/cache_store.hpp>
#include <cachestore/config.hpp>
#include <cachestore/export.hpp>

namespace cachestore {

class Backend;

namespace detail {
class MemoryStack;
}

/// Holds entries in this process, within bounds. A hit takes no lock.
class CACHESTORE_API MemoryStore final : public CacheStore {
 public:
  explicit MemoryStore(const StoreOptions& options = {});
  explicit MemoryStore(const MemoryConfig& config, const StoreOptions& options = {});

  [[nodiscard]] std::string_view backend_name() const override { return "memory"; }

  /// Lets a test play an outage, through the code that serves real ones. The entries outlast it.
  void set_available(bool available);

 private:
  MemoryStore(std::shared_ptr<detail::MemoryStack> stack, const StoreOptions& options);

  std::shared_ptr<detail::MemoryStack> stack_;
};

/// Stores nothing: every `fetch` loads.
class CACHESTORE_API NullStore final : public CacheStore {
 public:
  explicit NullStore(const StoreOptions& options = {});
  [[nodiscard]] std::string_view backend_name() const override { return "null"; }
};

class CACHESTORE_API MemcachedStore final : public CacheStore {
 public:
  explicit MemcachedStore(const MemcachedConfig& config = {}, const StoreOptions& options = {});
  [[nodiscard]] std::string_view backend_name() const override { return "memcached"; }
};

class CACHESTORE_API RedisStore final : public CacheStore {
 public:
  explicit RedisStore(const RedisConfig& config = {}, const StoreOptions& options = {});
  [[nodiscard]] std::string_view backend_name() const override { return "redis"; }
};

/// A store on a backend of your own (see `<cachestore/backend.hpp>`), with the breaker, replay and local tier.
class CACHESTORE_API BackendStore : public CacheStore {
 public:
  BackendStore(std::string name, std::shared_ptr<Backend> backend, const ClientConfig& config = {},
               const StoreOptions& options = {});
  [[nodiscard]] std::string_view backend_name() const override { return name_; }

 private:
  std::string name_;
};

}  // namespace cachestore
