#pragma once

// Answers a thread's repeated lookups from its open `with_local_cache` scope, misses included.
//
// A scope belongs to one thread, so other threads never touch it. Instead each change that the store makes moves a
// counter chosen by the key's hash, after the server has answered. A remembered reply counts only while that counter
// stands where it stood before the read was sent.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "layers/layer.hpp"
#include "platform/scheduler.hpp"

namespace cachestore::detail {

class Scope;

class Scopes final : public Layer {
 public:
  Scopes(std::shared_ptr<Backend> inner, Scheduler& scheduler) : Layer(std::move(inner)), scheduler_(scheduler) {}

  /// The calling thread's scope: the one that is open, or else a new one. It may outlive this layer.
  std::shared_ptr<Scope> open();
  /// Whether the calling thread has one.
  [[nodiscard]] bool is_open() const { return current() != nullptr; }

  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;

 private:
  [[nodiscard]] std::shared_ptr<Scope> current() const;
  void execute_in(Scope& scope, Batch batch, Deadline deadline);
  std::atomic<std::uint32_t>& changes_to(std::string_view key);

  Scheduler& scheduler_;
  /// How many scopes are open. Its address names this layer to them.
  std::shared_ptr<std::atomic<std::size_t>> open_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::array<std::atomic<std::uint32_t>, 4096> changes_{};
};

}  // namespace cachestore::detail
