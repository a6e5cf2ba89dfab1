#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/socket.hpp"

namespace cachestore::test {

/// One connection through a `FaultProxy`: a stream of bytes in each direction. Nothing here blocks.
class ProxyLink {
 public:
  using Time = std::chrono::steady_clock::time_point;
  enum Direction : std::uint8_t { requests, replies };

  /// A bound on the bytes that a stream may still pass on.
  struct Limit {
    std::size_t bytes;
    bool cuts;  ///< Otherwise the rest is held.
  };

  ProxyLink(Descriptor client, Descriptor server) : sources_{std::move(client), std::move(server)} {}
  ProxyLink(const ProxyLink&) = delete;
  ProxyLink& operator=(const ProxyLink&) = delete;
  ~ProxyLink();

  [[nodiscard]] int source(Direction direction) const { return sources_.at(direction).get(); }

  /// Takes in one block that has arrived, to be passed on at `due`. Empty when there is none.
  std::string_view receive(Direction direction, std::span<char> block, Time due);
  /// Passes on what is due and allowed, with `gap` between the bytes of replies. Returns when to call it again.
  std::optional<Time> deliver(Time now, std::chrono::microseconds gap);

  /// The first limit on a stream stands until `lift_limits`.
  void limit(Direction direction, Limit limit);
  void lift_limits();

  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::size_t held(Direction direction) const;
  [[nodiscard]] std::size_t round_trips() const { return round_trips_; }
  [[nodiscard]] const std::string& first_requests() const { return first_requests_; }

 private:
  struct Piece {
    std::string bytes;
    Time due;
  };
  struct Stream {
    std::deque<Piece> pieces;
    std::optional<Limit> limit;
    bool ended = false;
  };

  std::optional<Time> deliver(Direction direction, Time now, std::chrono::microseconds gap);

  std::array<Descriptor, 2> sources_;
  std::array<Stream, 2> streams_;
  std::string first_requests_;
  std::size_t round_trips_ = 0;
  bool awaits_reply_ = false;
  bool finished_ = false;
};

}  // namespace cachestore::test
