#include "support/proxy_link.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace cachestore::test {

// Closing is not enough, as a forked child of the test may hold copies of the descriptors.
ProxyLink::~ProxyLink() {
  for (const Descriptor& socket : sources_) ::shutdown(socket.get(), SHUT_RDWR);
}

std::string_view ProxyLink::receive(Direction direction, std::span<char> block, Time due) {
  constexpr std::size_t remembered = 4096;
  Stream& stream = streams_.at(direction);
  const ssize_t size = ::recv(source(direction), block.data(), block.size(), MSG_DONTWAIT);
  if (size <= 0) {
    stream.ended = stream.ended || size == 0 || errno != EAGAIN;
    return {};
  }
  const std::string_view bytes(block.data(), static_cast<std::size_t>(size));
  stream.pieces.push_back({std::string(bytes), due});
  if (direction == requests) {
    first_requests_ += bytes.substr(0, remembered - first_requests_.size());
    if (!std::exchange(awaits_reply_, true)) ++round_trips_;
  }
  return bytes;
}

std::optional<ProxyLink::Time> ProxyLink::deliver(Time now, std::chrono::microseconds gap) {
  deliver(requests, now, {});  // Requests are never delayed.
  return deliver(replies, now, gap);
}

std::optional<ProxyLink::Time> ProxyLink::deliver(Direction direction, Time now, std::chrono::microseconds gap) {
  Stream& stream = streams_.at(direction);
  const int target = source(direction == requests ? replies : requests);
  while (!stream.pieces.empty()) {
    Piece& piece = stream.pieces.front();
    if (piece.due > now) return piece.due;
    std::size_t size = gap.count() > 0 ? 1 : piece.bytes.size();
    if (stream.limit) size = std::min(size, stream.limit->bytes);
    if (size == 0) {
      finished_ = finished_ || (stream.limit && stream.limit->cuts);
      return std::nullopt;
    }
    const ssize_t sent = ::send(target, piece.bytes.data(), size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      finished_ = finished_ || errno != EAGAIN;
      return std::nullopt;
    }
    if (direction == replies) awaits_reply_ = false;
    if (stream.limit) stream.limit->bytes -= static_cast<std::size_t>(sent);
    piece.bytes.erase(0, static_cast<std::size_t>(sent));
    piece.due = now + gap;
    if (piece.bytes.empty()) stream.pieces.pop_front();
  }
  // A hung link hides the server's end too.
  const bool hung = direction == replies && stream.limit && !stream.limit->cuts && stream.limit->bytes == 0;
  finished_ = finished_ || (stream.ended && !hung);
  return std::nullopt;
}

void ProxyLink::limit(Direction direction, Limit limit) {
  if (!streams_.at(direction).limit) streams_.at(direction).limit = limit;
}

void ProxyLink::lift_limits() {
  for (Stream& stream : streams_) stream.limit.reset();
}

std::size_t ProxyLink::held(Direction direction) const {
  std::size_t bytes = 0;
  for (const Piece& piece : streams_.at(direction).pieces) bytes += piece.bytes.size();
  return bytes;
}

}  // namespace cachestore::test
