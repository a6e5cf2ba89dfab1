#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <cachestore/backend.hpp>

#include "platform/fork.hpp"

namespace cachestore::detail {

/// One link to one server, used by one thread at a time. It connects within its first exchange.
class Connection {
 public:
  enum class Ending : std::uint8_t {
    clean,   ///< Every reply was read, so the link can serve the next caller.
    closed,  ///< The server had closed or reset the link before it answered anything.
    broken,  ///< Anything else: a timeout, a refused connect or handshake, a cut or garbled reply.
  };

  virtual ~Connection() = default;

  /// Gives every operation a status by the deadline, in as few round trips as the protocol allows.
  virtual Ending exchange(Batch batch, Deadline deadline) = 0;

  /// False when the server is known to have closed this idle link. Does not block.
  virtual bool is_open() { return true; }
};

/// The bounded connections to one server. Callers that arrive while others are out travel together.
class Pool {
 public:
  static constexpr int alone = 0;

  struct Settings {
    std::string server;  ///< For messages.
    std::size_t size;
    Millis timeout;
    std::function<std::unique_ptr<Connection>()> connect;  ///< Must not block.
    /// Different callers' operations share an exchange only if this gives them one number, other than `alone`.
    int (*party_of)(const Operation&) = [](const Operation&) { return 1; };
  };

  /// The most operations in one exchange. Each further chunk of a batch gets a timeout of its own.
  static constexpr std::size_t chunk_size = 1000;

  explicit Pool(Settings settings);
  ~Pool();

  /// As `Backend::execute`. The batch applies in its order.
  void execute(Batch batch, Deadline deadline);

  /// Lends a connection for requests that are no `Operation`. False when none came free by the deadline.
  /// If a link that had been idle turns out `closed`, `use` runs once more, on a new one.
  bool borrow(Deadline deadline, const std::function<Connection::Ending(Connection&)>& use);

 private:
  class State;
  Settings settings_;
  PerProcess<State> state_;
};

}  // namespace cachestore::detail
