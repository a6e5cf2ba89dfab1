#pragma once

#include <memory>

#include <cachestore/export.hpp>
#include <cachestore/key.hpp>
#include <cachestore/outcome.hpp>

namespace cachestore {

class CacheStore;

namespace detail {
class Scope;
}

/// While it lives, repeated reads on the thread that opened it reach the server once. See `with_local_cache`.
class [[nodiscard]] LocalCache {
 public:
  explicit LocalCache(std::shared_ptr<detail::Scope> scope) : scope_(std::move(scope)) {}
  LocalCache(LocalCache&&) noexcept = default;
  LocalCache& operator=(LocalCache&&) noexcept = default;
  ~LocalCache() = default;

 private:
  std::shared_ptr<detail::Scope> scope_;
};

/// Erases keys and invalidates tags when it is destroyed, also by an exception. See `invalidating`.
class CACHESTORE_API Invalidation {
 public:
  Invalidation(Invalidation&& other) noexcept;
  Invalidation& operator=(Invalidation&&) = delete;
  ~Invalidation();

  /// Invalidates now rather than at destruction, for a caller that wants the outcome.
  Outcome finish();

 private:
  friend class CacheStore;
  Invalidation(CacheStore& store, Strings keys, Strings tags);

  CacheStore* store_;
  Strings keys_;
  Strings tags_;
};

}  // namespace cachestore
