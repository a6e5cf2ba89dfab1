#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include <cachestore/cache_store.hpp>
#include <cachestore/export.hpp>

namespace cachestore {
namespace detail {

/// Makes a call's key from its arguments as they are.
template <class F>
struct CallKey {
  template <KeyPart... Args>
  static std::string of(const std::string& name, const Args&... args) {
    return key(name, args...);
  }
};

/// Any text as a key part, without a copy.
struct TextPart : Key {
  using Key::Key;
  [[nodiscard]] std::string_view cache_key() const { return view(); }
};

template <class Signature>
struct TypedCallKey;

template <class Result, class... Parameters>
struct TypedCallKey<std::function<Result(Parameters...)>> {
  template <class T>
  using Part = std::conditional_t<StringLike<T>, TextPart, T>;

  static std::string of(const std::string& name, const Part<std::decay_t<Parameters>>&... args)
    requires(KeyPart<std::decay_t<Parameters>> && ...)
  {
    return key(name, args...);
  }
};

/// Where the function has one signature, arguments are converted first, so that equal calls have equal keys.
template <class F>
  requires requires(F function) { std::function(std::move(function)); }
struct CallKey<F> : TypedCallKey<decltype(std::function(std::declval<F>()))> {};

template <class F, class... Args>
concept KeyArguments = requires(const std::string& name, const Args&... args) { CallKey<F>::of(name, args...); };

/// The part of `Memoized` that does not depend on the function.
class CACHESTORE_API MemoizedEntries {
 public:
  MemoizedEntries(CacheStore& store, Key name, Options options);

  /// Drops the results of all calls, in every process.
  Outcome clear() const;

 protected:
  CacheStore* store_;
  std::string name_;
  Options options_;
};

}  // namespace detail

/// A function whose results are cached under `key(name, arguments…)`. Threads may share it, if they may share the
/// function. The store must outlive it.
template <std::move_constructible F>
class Memoized : private detail::MemoizedEntries {
 public:
  Memoized(CacheStore& store, Key name, Options options, F function)
      : MemoizedEntries(store, name, std::move(options)), function_(std::move(function)) {}

  template <class... Args>
    requires detail::KeyArguments<F, Args...> && Cacheable<Stored<std::decay_t<std::invoke_result_t<F&, Args...>>>>
  auto operator()(Args&&... args) const {
    return store_->fetch(detail::CallKey<F>::of(name_, args...), options_,
                         [&] { return std::invoke(function_, std::forward<Args>(args)...); });
  }

  /// Drops the result of one call.
  template <class... Args>
    requires detail::KeyArguments<F, Args...>
  Outcome erase(const Args&... args) const {
    return store_->erase(detail::CallKey<F>::of(name_, args...), options_);
  }

  using MemoizedEntries::clear;

 private:
  mutable F function_;
};

template <std::move_constructible F>
[[nodiscard]] Memoized<F> memoize(CacheStore& store, Key name, Options options, F function) {
  return {store, name, std::move(options), std::move(function)};
}

template <std::move_constructible F>
[[nodiscard]] Memoized<F> memoize(CacheStore& store, Key name, F function) {
  return {store, name, {}, std::move(function)};
}

}  // namespace cachestore
