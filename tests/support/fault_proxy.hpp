#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "support/socket.hpp"

namespace cachestore::test {

/// Which connections a fault touches; `{}` is all of them, later ones included. A text is looked for in a
/// connection's first 4 KB of requests, and in what it sends while the fault is set.
struct Links {
  std::string that_sent{};
  std::string that_never_sent{};
  bool only_open_now = false;
};

/// A TCP proxy in front of a loopback port, on a thread of its own. A fault is in force when its call returns.
class FaultProxy {
 public:
  explicit FaultProxy(std::uint16_t server_port);
  ~FaultProxy();

  [[nodiscard]] std::uint16_t port() const { return port_.number(); }
  [[nodiscard]] std::string address() const { return port_.address(); }

  /// Adds this much to every round trip.
  void delay(std::chrono::microseconds length);
  /// Passes replies on one byte at a time, this far apart.
  void trickle(std::chrono::microseconds gap);
  /// Cuts every connection, and refuses new ones.
  void refuse();
  /// Accepts connections, and passes nothing on in either direction.
  void hang(const Links& links = {});
  /// Keeps back what follows the next `after` bytes. Held requests reach the server at `restore`, even if their
  /// client has gone by then.
  void hold_requests(const Links& links = {}, std::size_t after = 0);
  void hold_replies(const Links& links = {}, std::size_t after = 0);
  /// Closes connections now, and drops what they hold.
  void cut(const Links& links = {});
  /// Closes a connection when it has more than `after` further bytes to pass on. It happens to each one in turn.
  void cut_requests(std::size_t after, const Links& links = {});
  void cut_replies(std::size_t after, const Links& links = {});
  /// Ends every fault and delay, and delivers what was held.
  void restore();

  /// Accepted so far.
  [[nodiscard]] std::size_t connections() const;
  [[nodiscard]] std::size_t open_connections(const Links& links = {}) const;
  /// How often a client has begun to send: first on a connection, or after a reply.
  [[nodiscard]] std::size_t round_trips() const;
  /// Bytes taken in and not yet passed on.
  [[nodiscard]] std::size_t held_requests() const;
  [[nodiscard]] std::size_t held_replies() const;

 private:
  class Relay;
  Port port_;
  std::unique_ptr<Relay> relay_;
};

}  // namespace cachestore::test
