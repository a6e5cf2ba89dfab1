#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace cachestore::detail {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call: no allocation and no copy.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> F>
    requires(!std::same_as<F, FunctionRef>)
  FunctionRef(const F& callable)
      : callable_(&callable), invoke_([](const void* erased, Args&&... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args&&...);
};

}  // namespace cachestore::detail
