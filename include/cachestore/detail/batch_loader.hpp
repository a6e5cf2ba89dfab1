#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <cachestore/detail/transfer.hpp>

namespace cachestore::detail {

/// Holds a function from ids to their values, as a vector or a map, and always yields one value for each id.
template <class Id, Cacheable Value>
class BatchLoader {
 public:
  using Ids = std::vector<Id>;

  BatchLoader() = default;
  BatchLoader(std::nullptr_t) {}
  template <class F>
    requires(!std::same_as<F, BatchLoader>) && std::invocable<F&, const Ids&>
  BatchLoader(F load) {
    using Results = std::decay_t<std::invoke_result_t<F&, const Ids&>>;
    if constexpr (requires { typename Results::mapped_type; }) {
      load_ = [load = std::move(load)](const Ids& ids) mutable { return in_order<Results>(ids, load(ids)); };
    } else {
      load_ = std::move(load);
    }
  }

  explicit operator bool() const { return static_cast<bool>(load_); }

  /// Throws `BatchError` on a result of the wrong size.
  std::vector<Value> operator()(const Ids& ids) const {
    std::vector<Value> values = load_(ids);
    if (values.size() != ids.size()) throw_wrong_batch_size(ids.size(), values.size());
    return values;
  }

 private:
  template <class Map>
  static std::vector<Value> in_order(const Ids& ids, Map found) {
    std::vector<Value> values;
    for (const Id& id : ids) {
      if (const auto result = found.find(id); result != found.end()) {
        values.emplace_back(std::move(result->second));
      } else if constexpr (Optional<Value>) {
        values.emplace_back();
      }
    }
    return values;
  }

  std::function<std::vector<Value>(const Ids&)> load_;
};

}  // namespace cachestore::detail
