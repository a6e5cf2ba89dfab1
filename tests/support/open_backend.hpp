#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "layers/layer.hpp"
#include "memory/memory_backend.hpp"

namespace cachestore::test {

/// Passes for a server that sends no notices. A test can reach its bytes, and step in before each operation.
class OpenBackend final : public detail::Layer {
 public:
  explicit OpenBackend(const std::shared_ptr<Clock>& clock)
      : Layer(std::make_shared<detail::MemoryBackend>(MemoryConfig(), detail::WallClock(clock))) {}

  [[nodiscard]] Traits traits() const override { return {.ordered = ordered, .lists_keys = true}; }

  void execute(Batch batch, Deadline deadline) override {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      Operation* const operation = batch[ordered ? i : batch.size() - 1 - i];
      if (lets_through && !lets_through(*operation)) {
        operation->fail("the test held it back");
      } else {
        Layer::execute({&operation, 1}, deadline);
      }
    }
  }

  void plant(std::string_view key, std::string_view bytes) {
    run({.kind = Operation::Kind::put, .key = key, .value = bytes});
  }
  void evict(std::string_view key) { run({.kind = Operation::Kind::erase, .key = key}); }
  std::optional<std::string> bytes_of(std::string_view key) {
    const Operation read = run({.key = key});
    return read.status == Status::done ? std::optional(read.bytes) : std::nullopt;
  }

  bool ordered = true;  ///< When false, each batch applies backwards. Set it before a store is opened.
  std::function<bool(const Operation&)> lets_through;

 private:
  Operation run(Operation operation) {
    Operation* const only = &operation;
    Layer::execute({&only, 1}, Deadline::max());
    return operation;
  }
};

}  // namespace cachestore::test
