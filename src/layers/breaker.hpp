#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "layers/layer.hpp"
#include "platform/fork.hpp"
#include "platform/reporter.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {

/// Stands in front of one server, and reports when it goes down and comes back. After a few failed batches in a
/// row, calls fail at once until a background ping succeeds; no caller is spent as the probe. A caller's own ping
/// always goes through.
class Breaker final : public Layer {
 public:
  static constexpr int failures_to_open = 3;

  Breaker(std::shared_ptr<Backend> server, std::string name, Millis timeout, std::shared_ptr<Reporter> reporter);

  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;

 private:
  bool probe();
  /// Why calls skip the server; nothing while they do not.
  std::optional<std::string> refusal();
  void record_success();
  void record_failure(const std::string& cause);

  std::string name_;
  Millis timeout_;
  std::shared_ptr<Reporter> reporter_;
  std::atomic<int> failures_{0};
  ForkSafeMutex mutex_;
  std::string cause_;
  bool reported_down_ = false;
  Deadline steady_from_;  ///< Until then the server has only just come back.
  Worker prober_;
};

}  // namespace cachestore::detail
