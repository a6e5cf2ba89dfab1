#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include <cachestore/config.hpp>

#include "platform/fork.hpp"
#include "redis/socket.hpp"

namespace cachestore::detail::redis {

/// Comes before any other use of OpenSSL. A global store outlives the clean-up that OpenSSL would otherwise run at
/// exit.
inline void start_openssl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

/// The trusted authorities and the client's certificate, shared by all of a store's connections.
class TlsContext {
 public:
  /// Throws `ConfigError` for a file that cannot be used.
  explicit TlsContext(const TlsConfig& config);

 private:
  friend class TlsSession;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_;
  std::string server_name_;
  std::unique_ptr<BIO_METHOD, decltype(&BIO_meth_free)> socket_method_;
  /// Held while a session is made, shakes hands or is freed. OpenSSL then takes locks of its own, which would stay
  /// locked in a child that was forked meanwhile.
  mutable ForkSafeMutex fork_guard_;
};

/// TLS over a socket, with a server whose certificate and name were verified. Everything throws `LinkError`.
class TlsSession {
 public:
  TlsSession(const TlsContext& context, const Socket& socket, const std::string& host, Patience patience);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  /// As `Socket`'s. After `would_block`, the next `send` must offer the same bytes.
  Transfer send(std::string_view bytes);
  Transfer receive(std::span<char> buffer, bool block);

 private:
  friend class TlsContext;

  struct Free {
    ForkSafeMutex* fork_guard;
    void operator()(SSL* ssl) const;
  };

  static BIO_METHOD* make_socket_method();
  void expect_name();
  int report_to_openssl(BIO* bio, Transfer transfer, int direction);
  Transfer transfer_of(int result, std::size_t size);
  [[nodiscard]] std::string explain_failure() const;

  ForkSafeMutex& fork_guard_;
  const Socket& socket_;
  std::string name_;
  std::unique_ptr<SSL, Free> ssl_;
  bool has_received_ = false;
  bool may_block_ = false;
  bool closed_ = false;
};

}  // namespace cachestore::detail::redis
