#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <cachestore/codec.hpp>
#include <cachestore/detail/payload.hpp>
#include <cachestore/time.hpp>

namespace cachestore {

/// Lets a block decide how its value is stored, once it has seen it.
class Fill {
 public:
  /// Replaces the call's `expires_in` or `expires_at`.
  void expires_in(Duration lifetime) { lifetime_ = lifetime; }
  /// The value is returned and not stored.
  void skip() { skipped_ = true; }

  [[nodiscard]] std::optional<Duration> lifetime() const { return lifetime_; }
  [[nodiscard]] bool skipped() const { return skipped_; }

 private:
  std::optional<Duration> lifetime_;
  bool skipped_ = false;
};

/// Collects the positions of keys that were served, and are older than their `refresh_after`.
struct Due {
  std::vector<std::size_t> positions;
};

namespace detail {

template <class F, class... Args>
concept TakesFillOrNot = std::invocable<F&, Args...> || std::invocable<F&, Args..., Fill&>;

template <class F, class... Args>
  requires TakesFillOrNot<F, const Args&...>
decltype(auto) run_block(F& block, Fill& fill, const Args&... args) {
  if constexpr (std::invocable<F&, const Args&...>) {
    return block(args...);
  } else {
    return block(args..., fill);
  }
}

template <class F, class... Args>
using Returned = std::decay_t<decltype(run_block(std::declval<F&>(), std::declval<Fill&>(), std::declval<Args>()...))>;

template <class M>
concept KeyedResults = requires(M& results, const std::string& key) {
  typename M::mapped_type;
  results.find(key) == results.end();
};

template <class T>
struct BatchElement {};
template <class T>
struct BatchElement<std::vector<T>> : std::type_identity<T> {};
template <KeyedResults M>
struct BatchElement<M> : std::type_identity<typename M::mapped_type> {};

}  // namespace detail

/// The type that a value is cached as: `std::string` for a `const char*` or `std::string_view`, else its own.
template <class T>
using Stored = std::conditional_t<detail::StringLike<T>, std::string, T>;

/// What `write` takes.
template <class T>
concept Writable = detail::StringLike<T> || Cacheable<T>;

template <class F>
using BlockResult = Stored<detail::Returned<F>>;

/// Takes nothing or a `Fill&`, and returns a cacheable value.
template <class F>
concept Block = detail::TakesFillOrNot<F> && !std::is_void_v<detail::Returned<F>> && Cacheable<BlockResult<F>>;

template <class F>
using BatchResult = Stored<typename detail::BatchElement<detail::Returned<F, std::vector<std::string>>>::type>;

/// Takes the keys to load, and perhaps a `Fill&` for them all. Returns a vector in their order, or a map by key.
template <class F>
concept BatchBlock = detail::TakesFillOrNot<F, const std::vector<std::string>&> && Cacheable<BatchResult<F>>;

/// A range of key and value pairs, such as a `std::map`.
template <class R>
concept PairRange = requires(const R& pairs) {
  requires std::is_lvalue_reference_v<decltype(*std::begin(pairs))>;
  requires Text<decltype(std::begin(pairs)->first)>;
  requires Writable<std::remove_cv_t<decltype(std::begin(pairs)->second)>>;
};

}  // namespace cachestore
