#include "support/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <system_error>
#include <vector>

namespace cachestore::test {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

Descriptor tcp_socket() { return Descriptor(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")); }

void turn_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  checked(::setsockopt(socket.get(), level, option, &on, sizeof on), "setsockopt");
}

// Sockets with SO_REUSEADDR may share a port as long as only one of them listens.
Descriptor bound_to(std::uint16_t port) {
  Descriptor socket = tcp_socket();
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address = loopback(port);
  checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  return socket;
}

std::uint16_t port_of(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

Port::Port() : reservation_(bound_to(0)), number_(port_of(reservation_)) {}

std::string Port::address() const { return "127.0.0.1:" + std::to_string(number_); }

Descriptor Port::listen() const {
  Descriptor listener = bound_to(number_);
  checked(::listen(listener.get(), SOMAXCONN), "listen");
  return listener;
}

std::uint16_t free_port() {
  static std::mutex mutex;
  static std::vector<Port> ports;
  const std::scoped_lock lock(mutex);
  return ports.emplace_back().number();
}

Descriptor connect_to(std::uint16_t port) {
  Descriptor socket = tcp_socket();
  const sockaddr_in address = loopback(port);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return Descriptor();
  send_without_delay(socket);
  return socket;
}

void send_without_delay(const Descriptor& socket) { turn_on(socket, IPPROTO_TCP, TCP_NODELAY); }

}  // namespace cachestore::test
