#pragma once

#include <memory>
#include <utility>

#include <cachestore/backend.hpp>

namespace cachestore::detail {

/// The deadline of a call that has spent its timeout. Its operations fail unsent, and invalidations are remembered.
inline constexpr Deadline no_time_left{};

/// A backend in front of another. It passes on whatever it does not override.
class Layer : public Backend {
 public:
  explicit Layer(std::shared_ptr<Backend> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Traits traits() const override { return inner_->traits(); }
  void execute(Batch batch, Deadline deadline) override { inner_->execute(batch, deadline); }
  Outcome sweep(const Sweep& sweep) override { return inner_->sweep(sweep); }
  std::unique_ptr<Subscription> watch(std::string_view prefix, Watcher& watcher) override {
    return inner_->watch(prefix, watcher);
  }
  void add_stats(Stats& stats) const override { inner_->add_stats(stats); }

 private:
  std::shared_ptr<Backend> inner_;
};

/// Whether what this process remembers of the key is void after the operation. A read can be the whole of an
/// invalidation, when it finds nothing left to change.
inline bool outdates_copies(const Operation& operation) {
  return operation.invalidates || (operation.kind != Operation::Kind::get && operation.kind != Operation::Kind::ping);
}

inline void fail_all(Batch batch, std::string_view cause) {
  for (Operation* operation : batch) operation->fail(cause);
}

inline void execute_one(Backend& backend, Operation& operation, Deadline deadline) {
  Operation* const only = &operation;
  backend.execute({&only, 1}, deadline);
}

}  // namespace cachestore::detail
