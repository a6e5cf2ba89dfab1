#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layers/pool.hpp"
#include "redis/scripts.hpp"
#include "redis/session.hpp"

namespace cachestore::detail::redis {

/// In `Operation::revision`: the operation follows a cluster's ASK, so ASKING goes before it.
inline constexpr std::uint64_t asking = 1;

/// Carries out batches of operations as pipelines. On a cluster's node, an operation that must go elsewhere or wait is
/// `refused`, with the server's MOVED, ASK or TRYAGAIN as its whole error.
class RedisConnection final : public Connection {
 public:
  /// All three must outlive it.
  RedisConnection(const Endpoint& endpoint, const Access& access, const std::atomic<bool>& cancelled)
      : endpoint_(endpoint), access_(access), cancelled_(cancelled) {}

  Ending exchange(Batch batch, Deadline deadline) override;
  bool is_open() override { return !session_ || !session_->has_news(); }

  /// For requests that are no `Operation`. Unless the ending is clean, `error` says why.
  Ending converse(Deadline deadline, const Talk& talk, std::string& error);

 private:
  Ending guard(Deadline deadline, std::invocable auto talk, std::string& error);
  void run(Batch batch, Deadline deadline);
  void receive_result(Operation& operation);
  void receive_mget(Batch gets);
  void find_foreign(Batch gets);
  void resend(Batch batch);
  void send(Deadline deadline);
  void add_multi_key(std::string_view command, Batch batch);
  void settle(Operation& operation, Reply& reply);
  [[nodiscard]] bool is_cached(const Script* script) const;

  const Endpoint& endpoint_;
  const Access& access_;
  const std::atomic<bool>& cancelled_;
  std::optional<Session> session_;
  Request request_;
  std::vector<const Script*> cached_scripts_;
  std::size_t settled_ = 0;  ///< How many of the batch, from its start, have their status.
  bool is_spoilt_ = false;   ///< In step, but better replaced: a new connection may reach a new primary.
};

}  // namespace cachestore::detail::redis
