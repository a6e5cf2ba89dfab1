#include "redis/socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace cachestore::detail::redis {
namespace {

constexpr int keepalive_idle_seconds = 60;

[[noreturn]] void cannot_connect(int error) {
  throw LinkError("cannot connect: " + std::generic_category().message(error));
}

Transfer transfer_of(ssize_t result) {
  if (result > 0) return {Transfer::Result::moved, static_cast<std::size_t>(result)};
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return {Transfer::Result::would_block};
  return {Transfer::Result::closed};
}

template <class T>
void set_option(int descriptor, int level, int name, const T& value) {
  if (setsockopt(descriptor, level, name, &value, sizeof value) != 0) cannot_connect(errno);
}

}  // namespace

Socket::Socket(const Endpoint& endpoint, Patience patience) {
  const auto [addresses, cause] = resolve(endpoint, patience.deadline, patience.cancelled);
  if (addresses.empty()) throw LinkError(cause);
  auto untried = static_cast<int>(addresses.size());
  for (const Address& address : addresses) {
    try {
      connect(address, patience.share(untried--));
      return;
    } catch (const LinkError&) {
      close();
      if (untried == 0) throw;
    }
  }
}

void Socket::connect(const Address& address, Patience patience) {
  descriptor_ = ::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (descriptor_ < 0) cannot_connect(errno);
  if (::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address.storage), address.size) != 0) {
    if (errno != EINPROGRESS) cannot_connect(errno);
    await(POLLOUT, patience, "timed out connecting");
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size) != 0) error = errno;
    if (error != 0) cannot_connect(error);
  }
  configure(address.storage.ss_family != AF_UNIX);
}

void Socket::configure(bool is_tcp) const {
  if (is_tcp) {
    set_option(descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
    // Firewalls forget idle connections, and the next caller would lose a whole timeout to one.
    set_option(descriptor_, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(descriptor_, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds);
  }
  // From here on, each call says by its flags whether it may block.
  set_option(descriptor_, SOL_SOCKET, SO_RCVTIMEO, timeval{0, std::chrono::microseconds(Patience::slice).count()});
  if (fcntl(descriptor_, F_SETFL, 0) != 0) cannot_connect(errno);
}

void Socket::close() {
  if (descriptor_ < 0) return;
  // A forked child holds a copy of the descriptor, which would keep the connection open on the server.
  ::shutdown(descriptor_, SHUT_RDWR);
  ::close(descriptor_);
  descriptor_ = -1;
}

Transfer Socket::send(std::string_view bytes) const noexcept {
  return transfer_of(::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT));
}

Transfer Socket::receive(std::span<char> buffer, bool block) const noexcept {
  return transfer_of(::recv(descriptor_, buffer.data(), buffer.size(), block ? 0 : MSG_DONTWAIT));
}

void Socket::await(short events, Patience patience, const char* timeout_cause) const {
  while (!is_ready(events, patience.next_slice(timeout_cause))) {
  }
}

bool Socket::is_ready(short events, Millis wait) const {
  pollfd watched{.fd = descriptor_, .events = events, .revents = 0};
  return ::poll(&watched, 1, static_cast<int>(wait.count())) > 0;
}

}  // namespace cachestore::detail::redis
