#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/config.hpp>

#include "memcached/handle.hpp"
#include "memcached/watchdog.hpp"

namespace cachestore::detail::memcached {

/// What the server holds under a key.
struct Item {
  std::uint64_t cas = 0;  ///< 0 when it holds nothing.
  std::uint32_t flags = 0;
  std::string bytes{};
};

struct Write {
  enum class Verb : std::uint8_t { set, add, cas, erase };

  Verb verb = Verb::set;
  std::string_view key{};
  std::string_view bytes{};
  std::uint32_t flags = 0;
  std::time_t expiry = 0;
  std::uint64_t cas = 0;
};

enum class Reply : std::uint8_t { applied, unmet, too_large, out_of_memory };

/// The client that threw this cannot be used again.
class LinkError : public std::runtime_error {
 public:
  LinkError(const std::string& cause, bool closed) : std::runtime_error(cause), closed_(closed) {}

  /// Whether the server closed or reset the connection.
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  bool closed_;
};

/// One libmemcached handle on the text protocol, with that library's traps kept inside. Keys are wire keys.
/// Any request may throw `LinkError`.
class Client {
 public:
  Client(const Endpoint& server, Millis timeout, Watchdog& watchdog);

  /// For the requests that follow. Each megabyte that they move earns them a new timeout.
  void set_deadline(Deadline deadline);

  /// One round trip. Leaves an item for each key.
  void get(std::span<const std::string_view> keys, std::vector<Item>& items);
  /// One round trip.
  Reply send(const Write& write);
  /// Asks for no reply, not even an error. The server has dealt with it once it answers a later request.
  void post(const Write& write);

  /// How many requests the server has begun to answer.
  [[nodiscard]] std::uint64_t answers() const { return answers_; }

 private:
  void start_request();
  void prepare_to_await(std::size_t request_size);
  memcached_return_t submit(const Write& write, bool wants_reply);
  void receive(std::span<const std::string_view> keys, std::vector<Item>& items);
  void count_progress(std::size_t bytes);
  [[noreturn]] void fail(memcached_return_t code) const;

  Millis timeout_;
  Handle handle_ = make_handle();
  Watchdog::Leash leash_;
  Deadline deadline_;
  std::size_t moved_ = 0;
  std::size_t posted_ = 0;
  std::uint64_t answers_ = 0;
  std::vector<const char*> key_starts_;
  std::vector<std::size_t> key_sizes_;
};

}  // namespace cachestore::detail::memcached
