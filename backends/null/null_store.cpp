#include <cachestore/backend.hpp>
#include <cachestore/stores.hpp>

#include "store/engine.hpp"

namespace cachestore {
namespace {

/// Takes every write, and loses it at once.
class NullBackend final : public Backend {
 public:
  [[nodiscard]] Traits traits() const override { return {.in_process = true, .ordered = true, .lists_keys = true}; }

  void execute(Batch batch, Deadline /*deadline*/) override {
    for (Operation* operation : batch) operation->status = answer(*operation);
  }

  Outcome sweep(const Sweep& /*sweep*/) override { return Outcome(false); }

 private:
  static Status answer(const Operation& operation) {
    if (!holds(operation.condition, operation.expected, nullptr)) return Status::conflict;
    const bool finds = operation.kind == Operation::Kind::get || operation.kind == Operation::Kind::erase;
    return finds ? Status::absent : Status::done;
  }
};

}  // namespace

NullStore::NullStore(const StoreOptions& options)
    : CacheStore(detail::make_engine({.name_space = ""}, options, [](const std::shared_ptr<detail::Reporter>&) {
        return std::make_shared<NullBackend>();
      })) {}

}  // namespace cachestore
