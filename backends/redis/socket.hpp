#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <cachestore/config.hpp>

#include "platform/resolver.hpp"
#include "redis/patience.hpp"

namespace cachestore::detail::redis {

/// What one attempt to move bytes came to.
struct Transfer {
  enum class Result : std::uint8_t { moved, would_block, closed };

  Result result;
  std::size_t size = 0;
};

/// A connected stream socket. It raises no SIGPIPE and is not inherited by `exec`.
class Socket {
 public:
  /// Tries each of the endpoint's addresses. Throws `LinkError`.
  Socket(const Endpoint& endpoint, Patience patience);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(); }

  [[nodiscard]] Transfer send(std::string_view bytes) const noexcept;

  /// With `block`, waits up to about one `Patience::slice` inside the call, which saves a poll on every reply.
  [[nodiscard]] Transfer receive(std::span<char> buffer, bool block) const noexcept;

  /// Waits for any of these poll events. Throws `LinkError` when patience ends.
  void await(short events, Patience patience, const char* timeout_cause) const;

  /// Whether any of these poll events, or a hang-up, comes within `wait`.
  [[nodiscard]] bool is_ready(short events, Millis wait = Millis(0)) const;

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  void connect(const Address& address, Patience patience);
  void configure(bool is_tcp) const;
  void close();

  int descriptor_ = -1;
};

}  // namespace cachestore::detail::redis
