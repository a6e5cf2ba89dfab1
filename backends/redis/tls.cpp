#include "redis/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include <mutex>
#include <system_error>
#include <utility>

#include <cachestore/errors.hpp>

namespace cachestore::detail::redis {
namespace {

constexpr std::string_view plain_text_cure = "if the server does not speak TLS on this port, use redis://";

/// Empties this thread's error queue, which the application's own use of OpenSSL shares.
std::string take_openssl_error() {
  const unsigned long error = ERR_peek_error();
  const char* const reason = ERR_reason_error_string(error);
  ERR_clear_error();
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) return std::generic_category().message(ERR_GET_REASON(error));
  return reason != nullptr ? reason : "unknown error";
}

void require_loaded(int result, std::string_view option, std::string_view path, std::string_view content) {
  if (result == 1) return;
  throw ConfigError(fmt::format("cachestore: cannot use {} '{}': {}; it must be a readable PEM file with {}", option,
                                path, take_openssl_error(), content));
}

}  // namespace

TlsContext::TlsContext(const TlsConfig& config)
    : context_(nullptr, SSL_CTX_free), server_name_(config.server_name), socket_method_(nullptr, BIO_meth_free) {
  start_openssl();
  socket_method_.reset(TlsSession::make_socket_method());
  context_.reset(SSL_CTX_new(TLS_client_method()));
  SSL_CTX* const context = context_.get();
  if (context == nullptr) throw ConfigError("cachestore: cannot set up TLS: " + take_openssl_error());
  ERR_clear_error();
  if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_read_ahead(context, 1);
  // OpenSSL would otherwise ask the terminal for an encrypted key's pass phrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  if (config.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    require_loaded(SSL_CTX_load_verify_locations(context, config.ca_file.c_str(), nullptr), "tls_ca_file",
                   config.ca_file, "the certificates to trust");
  }

  if (config.cert_file.empty()) {
    if (!config.key_file.empty()) throw ConfigError("cachestore: tls_key_file needs tls_cert_file");
    return;
  }
  require_loaded(SSL_CTX_use_certificate_chain_file(context, config.cert_file.c_str()), "tls_cert_file",
                 config.cert_file, "the client's certificate");
  const std::string& key_file = config.key_file.empty() ? config.cert_file : config.key_file;
  const bool has_key = SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) == 1;
  require_loaded(has_key ? SSL_CTX_check_private_key(context) : 0, "tls_key_file", key_file,
                 "the unencrypted key of tls_cert_file");
}

TlsSession::TlsSession(const TlsContext& context, const Socket& socket, const std::string& host, Patience patience)
    : fork_guard_(context.fork_guard_),
      socket_(socket),
      name_(context.server_name_.empty() ? host : context.server_name_),
      ssl_(nullptr, Free{&fork_guard_}) {
  std::unique_lock lock(fork_guard_);
  ssl_.reset(SSL_new(context.context_.get()));
  BIO* const bio = ssl_ ? BIO_new(context.socket_method_.get()) : nullptr;
  if (bio == nullptr) throw LinkError("cannot start TLS: " + take_openssl_error());
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  expect_name();

  const std::string timeout_cause = fmt::format("timed out in the TLS handshake; {}", plain_text_cure);
  for (;;) {
    ERR_clear_error();
    const Transfer::Result result = transfer_of(SSL_connect(ssl_.get()), 0).result;
    if (result == Transfer::Result::moved) return;
    if (result == Transfer::Result::closed) {
      throw LinkError(fmt::format("closed the connection in the TLS handshake; {}", plain_text_cure));
    }
    lock.unlock();
    socket_.await(SSL_want_write(ssl_.get()) ? POLLOUT : POLLIN, patience, timeout_cause.c_str());
    lock.lock();
  }
}

// OpenSSL's own socket BIO calls write(), which raises SIGPIPE.
BIO_METHOD* TlsSession::make_socket_method() {
  BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "cachestore socket");
  if (made == nullptr) throw std::bad_alloc();
  BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
    auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
    return self.report_to_openssl(bio, self.socket_.send({bytes, static_cast<std::size_t>(size)}), BIO_FLAGS_WRITE);
  });
  BIO_meth_set_read(made, [](BIO* bio, char* buffer, int size) {
    auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
    // A record may take many reads, and only the first was given time to block.
    const bool block = std::exchange(self.may_block_, false);
    return self.report_to_openssl(bio, self.socket_.receive({buffer, static_cast<std::size_t>(size)}, block),
                                  BIO_FLAGS_READ);
  });
  BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
  return made;
}

void TlsSession::Free::operator()(SSL* ssl) const {
  const std::lock_guard lock(*fork_guard);
  SSL_free(ssl);
}

void TlsSession::expect_name() {
  X509_VERIFY_PARAM* const parameters = SSL_get0_param(ssl_.get());
  // An address is matched against the certificate's addresses, and may not be sent as a server name (RFC 6066).
  if (X509_VERIFY_PARAM_set1_ip_asc(parameters, name_.substr(0, name_.find('%')).c_str()) == 1) return;
  if (name_.size() > 1 && name_.ends_with('.')) name_.pop_back();
  X509_VERIFY_PARAM_set_hostflags(parameters, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (name_.empty() || X509_VERIFY_PARAM_set1_host(parameters, name_.data(), name_.size()) != 1 ||
      SSL_set_tlsext_host_name(ssl_.get(), name_.c_str()) != 1) {
    ERR_clear_error();
    throw LinkError(fmt::format("'{}' is no name that TLS can verify; set tls_server_name", name_));
  }
}

int TlsSession::report_to_openssl(BIO* bio, Transfer transfer, int direction) {
  BIO_clear_retry_flags(bio);
  if (transfer.result == Transfer::Result::moved) return static_cast<int>(transfer.size);
  closed_ = transfer.result == Transfer::Result::closed;
  if (!closed_) BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
  return -1;
}

Transfer TlsSession::send(std::string_view bytes) {
  std::size_t size = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size);
  return transfer_of(result, size);
}

Transfer TlsSession::receive(std::span<char> buffer, bool block) {
  std::size_t size = 0;
  ERR_clear_error();
  // TLS 1.3 ends its handshake with tickets, which come before the first reply.
  std::unique_lock lock(fork_guard_, std::defer_lock);
  if (!has_received_) lock.lock();
  may_block_ = block && has_received_;
  const int result = SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size);
  may_block_ = false;
  if (result == 1) has_received_ = true;
  return transfer_of(result, size);
}

Transfer TlsSession::transfer_of(int result, std::size_t size) {
  if (result == 1) return {Transfer::Result::moved, size};
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return {Transfer::Result::would_block};
  if (error == SSL_ERROR_SSL && !closed_) throw LinkError(explain_failure());
  ERR_clear_error();
  return {Transfer::Result::closed};
}

std::string TlsSession::explain_failure() const {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const std::string cause = take_openssl_error();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return fmt::format(
        "its TLS certificate is not for the host name '{}'; connect by a name that it lists, or set tls_server_name",
        name_);
  }
  if (verdict != X509_V_OK) {
    const bool is_out_of_date = verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID;
    return fmt::format(
        "cannot verify its TLS certificate: {}; {}", X509_verify_cert_error_string(verdict),
        is_out_of_date ? "renew it, or correct this host's clock" : "set tls_ca_file to the authority that signed it");
  }
  // Reasons from this offset on are alerts that the server sent.
  if (reason >= SSL_AD_REASON_OFFSET) {
    return fmt::format(
        "it refused the TLS handshake: {}; if it asks for a client certificate, set tls_cert_file and tls_key_file "
        "to one that it trusts",
        cause);
  }
  if (SSL_is_init_finished(ssl_.get()) == 1) return "TLS failed: " + cause;
  return fmt::format("the TLS handshake failed: {}; {}", cause, plain_text_cure);
}

}  // namespace cachestore::detail::redis
