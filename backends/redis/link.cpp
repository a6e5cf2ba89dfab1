#include "redis/link.hpp"

#include <poll.h>

#include <utility>

namespace cachestore::detail::redis {
namespace {

constexpr std::size_t inbox_size = std::size_t{64} << 10;
constexpr std::size_t megabyte = std::size_t{1} << 20;
constexpr const char* silence = "timed out waiting for its answer";

[[noreturn]] void throw_closed() { throw LinkError("it closed the connection", LinkError::Kind::closed); }

}  // namespace

Link::Link(const Endpoint& endpoint, const TlsContext* tls, Millis timeout, Patience patience)
    : socket_(endpoint, patience), timeout_(timeout), patience_(patience), inbox_(inbox_size) {
  if (tls != nullptr) tls_.emplace(*tls, socket_, endpoint.host, patience);
}

void Link::send(const Request& request, Deadline deadline) {
  patience_.deadline = deadline;
  received_ = 0;
  unrewarded_ = 0;
  is_late_ = false;
  request.for_each_piece([this](std::string_view bytes) { return send_piece(bytes); });
}

// A server that closes the link often says why first. So this only stops, and `receive` finds the reason or the end.
bool Link::send_piece(std::string_view bytes) {
  while (!bytes.empty()) {
    const Transfer sent = tls_ ? tls_->send(bytes) : socket_.send(bytes);
    if (sent.result == Transfer::Result::closed) return false;
    if (sent.result == Transfer::Result::moved) {
      bytes.remove_prefix(sent.size);
      note_progress(sent.size);
      continue;
    }
    // A peer that cannot be rid of its replies may stop reading, so they are taken in meanwhile.
    socket_.await(POLLIN | POLLOUT, patience_, "timed out sending to it");
    if (read(false) == Transfer::Result::closed) return false;
  }
  return true;
}

Reply& Link::receive() {
  for (;;) {
    if (Reply* const reply = parser_.parse(unparsed_)) return *reply;
    await_bytes();
  }
}

Reply* Link::try_receive() {
  for (;;) {
    if (Reply* const reply = parser_.parse(unparsed_)) return reply;
    const Transfer::Result result = read(false);
    if (result == Transfer::Result::closed) throw_closed();
    if (result == Transfer::Result::would_block) return nullptr;
  }
}

void Link::await_bytes() {
  const auto left = patience_.left();
  // A thread that was kept off the processor gets one late look at what arrived meanwhile.
  if (left.count() <= 0 && std::exchange(is_late_, true)) throw LinkError(silence);
  Transfer::Result result = read(left > 2 * Patience::slice);
  while (result == Transfer::Result::would_block) {
    socket_.await(POLLIN, patience_, silence);
    result = read(false);
  }
  if (result == Transfer::Result::closed) throw_closed();
}

Transfer::Result Link::read(bool block) {
  const std::size_t begin = unparsed_.empty() ? 0 : static_cast<std::size_t>(unparsed_.data() - inbox_.data());
  const std::size_t end = begin + unparsed_.size();
  if (end == inbox_.size()) inbox_.resize(2 * end);
  const std::span<char> room = std::span(inbox_).subspan(end);
  const Transfer got = tls_ ? tls_->receive(room, block) : socket_.receive(room, block);
  unparsed_ = {inbox_.data() + begin, unparsed_.size() + got.size};
  received_ += got.size;
  note_progress(got.size);
  return got.result;
}

void Link::note_progress(std::size_t size) {
  unrewarded_ += size;
  if (unrewarded_ < megabyte) return;
  unrewarded_ = 0;
  patience_.deadline = std::max(patience_.deadline, after(Deadline::clock::now(), timeout_));
}

bool Link::finish() {
  if (!unparsed_.empty() || parser_.has_leftovers()) return false;
  if (inbox_.size() > inbox_size) inbox_ = std::vector<char>(inbox_size);
  if (received_ > 2 * megabyte) parser_.reset();
  return true;
}

bool Link::has_news() const { return socket_.is_ready(POLLIN); }

}  // namespace cachestore::detail::redis
