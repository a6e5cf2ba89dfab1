#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace cachestore::test {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Returns a system call's result, or throws `std::system_error` when it is negative.
int checked(int result, const char* call);

/// A loopback TCP port that the system gives to nobody else while this lives. A server can listen on it; while none
/// does, connections are refused.
class Port {
 public:
  Port();

  [[nodiscard]] std::uint16_t number() const { return number_; }
  /// `127.0.0.1:port`
  [[nodiscard]] std::string address() const;
  [[nodiscard]] Descriptor listen() const;

 private:
  Descriptor reservation_;
  std::uint16_t number_;
};

/// The number of a `Port` that lasts as long as the program.
std::uint16_t free_port();

/// A blocking connection to a loopback port; empty when refused.
Descriptor connect_to(std::uint16_t port);

void send_without_delay(const Descriptor& socket);

}  // namespace cachestore::test
