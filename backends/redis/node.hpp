#pragma once

#include <atomic>
#include <memory>

#include "layers/layer.hpp"
#include "layers/pool.hpp"
#include "platform/reporter.hpp"
#include "redis/session.hpp"

namespace cachestore::detail::redis {

constexpr Backend::Traits redis_traits(bool ordered) {
  return {.ordered = ordered, .lists_keys = true, .increments = true, .watches = true};
}

/// What all of a store's servers have in common.
struct NodeSettings {
  Access access;
  std::size_t pool;
  std::shared_ptr<Reporter> reporter;
};

/// One server, through a pool of connections.
class Node final : public Backend {
 public:
  Node(Endpoint endpoint, const NodeSettings& settings);

  [[nodiscard]] Traits traits() const override { return redis_traits(true); }
  void execute(Batch batch, Deadline deadline) override { pool_.execute(batch, deadline); }
  Outcome sweep(const Sweep& sweep) override { return sweep_through(*this, sweep); }

  /// Lists this server's keys, and has `eraser` remove the chosen ones wherever they are by then.
  Outcome sweep_through(Backend& eraser, const Sweep& sweep);

  /// Lends a link for commands that are safe to repeat. Throws `LinkError`, naming the server.
  void converse(Millis timeout, const Talk& talk);

  /// Makes every wait for the server end soon, now and later.
  void cancel() { cancelled_ = true; }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  Endpoint endpoint_;
  Access access_;
  std::atomic<bool> cancelled_{false};
  Pool pool_;
};

/// A node behind its breaker.
class Server : public Layer {
 public:
  Server(const Endpoint& endpoint, const NodeSettings& settings)
      : Server(std::make_shared<Node>(endpoint, settings), settings) {}
  /// The breaker waits for its probe, which a silent server would hold for a whole timeout.
  ~Server() override { node_->cancel(); }

  [[nodiscard]] Node& node() const { return *node_; }

 private:
  Server(const std::shared_ptr<Node>& node, const NodeSettings& settings);

  std::shared_ptr<Node> node_;
};

}  // namespace cachestore::detail::redis
