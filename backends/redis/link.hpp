#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "redis/reply.hpp"
#include "redis/request.hpp"
#include "redis/socket.hpp"
#include "redis/tls.hpp"

namespace cachestore::detail::redis {

/// Carries requests to one server and replies back. Everything throws `LinkError`, after which the link is useless.
class Link {
 public:
  /// Connects, in plain text when `tls` is null. Each megabyte that later moves earns `timeout` anew, so that a large
  /// exchange lasts for as long as the server keeps up.
  Link(const Endpoint& endpoint, const TlsContext* tls, Millis timeout, Patience patience);

  /// Begins an exchange, which has until `deadline`.
  void send(const Request& request, Deadline deadline);

  /// Waits for the exchange's next reply, which lasts until the next call.
  Reply& receive();

  /// The next reply if it has arrived, or null.
  Reply* try_receive();

  template <Argument... Arguments>
  Reply& call(Deadline deadline, const Arguments&... arguments) {
    send(Request().command(arguments...), deadline);
    return receive();
  }

  /// Ends an exchange whose replies were all received. False when the server sent more than that.
  bool finish();

  /// The exchange's deadline, with the time that it has earned.
  [[nodiscard]] Deadline deadline() const { return patience_.deadline; }

  /// Whether the server has sent anything in this exchange.
  [[nodiscard]] bool was_answered() const { return received_ != 0; }

  /// Whether an idle link has news, which can only be that it is closed.
  [[nodiscard]] bool has_news() const;

  /// Becomes readable once `try_receive`, having returned null, is worth calling again.
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

 private:
  bool send_piece(std::string_view bytes);
  Transfer::Result read(bool block);
  void await_bytes();
  void note_progress(std::size_t size);

  Socket socket_;
  std::optional<TlsSession> tls_;
  Millis timeout_;
  Patience patience_;
  ReplyParser parser_;
  std::vector<char> inbox_;
  std::string_view unparsed_;  ///< Lies in `inbox_`.
  std::size_t received_ = 0;
  std::size_t unrewarded_ = 0;
  bool is_late_ = false;
};

/// Sends requests on a link that it is lent, and receives all their replies.
using Talk = std::function<void(Link&, Deadline)>;

}  // namespace cachestore::detail::redis
