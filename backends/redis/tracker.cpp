#include "redis/tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "platform/worker.hpp"
#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

constexpr std::string_view channel = "__redis__:invalidate";
constexpr Millis heartbeat{500};
// The wait for a pong is the store's timeout within these bounds: it limits how long a local copy can be out of date.
constexpr Millis shortest_silence{250};
constexpr Millis longest_silence{1000};
constexpr Millis shortest_pause{25};
constexpr Millis longest_pause{1000};

void require_accepted(const Reply& reply, std::string_view command) {
  if (!reply.is(Reply::Type::error)) return;
  throw LinkError(fmt::format("it refused {}, which tracking needs: {}", command, explain_error(reply.text)));
}

}  // namespace

Tracker::Tracker(Access access, std::string_view prefix, Watcher& watcher)
    : access_(std::move(access)), prefix_(prefix), watcher_(watcher), thread_(start_thread([this] { run(); })) {}

Tracker::~Tracker() {
  stopping_ = true;
  bell_.ring();
  thread_.join();
}

void Tracker::follow(std::vector<Endpoint> servers, std::string cause) {
  const std::lock_guard lock(mutex_);
  orders_ = Orders{std::move(servers), std::move(cause)};
  bell_.ring();
}

void Tracker::run() {
  while (!stopping_) {
    take_orders();
    if (!is_watching_ && Deadline::clock::now() >= next_attempt_) subscribe_to_all();
    const Deadline due = listen();
    std::vector<int> sockets;
    for (const Feed& feed : feeds_) sockets.push_back(feed.session.descriptor());
    bell_.wait(is_watching_ || servers_.empty() ? due : std::min(due, next_attempt_), sockets);
  }
}

void Tracker::take_orders() {
  std::unique_lock lock(mutex_);
  std::optional<Orders> orders = std::exchange(orders_, std::nullopt);
  lock.unlock();
  if (!orders) return;
  servers_ = std::move(orders->servers);
  if (is_watching_ || servers_.empty()) lose(orders->cause);
  feeds_.remove_if([this](const Feed& feed) { return std::ranges::count(servers_, feed.endpoint) == 0; });
  next_attempt_ = {};
}

void Tracker::subscribe_to_all() {
  if (servers_.empty()) return;
  for (const Endpoint& server : servers_) {
    if (std::ranges::count(feeds_, server, &Feed::endpoint) != 0) continue;
    try {
      subscribe(server);
    } catch (const std::exception& error) {
      feeds_.remove_if([&](const Feed& feed) { return feed.endpoint == server; });
      return lose(blame(server, access_.role, error.what()));
    }
  }
  if (const std::lock_guard lock(mutex_); orders_) return;
  is_watching_ = true;
  told_cause_.clear();
  watcher_.watching();
}

// RESP2 has no push replies, so notices are redirected to a subscriber: this same connection.
void Tracker::subscribe(const Endpoint& server) {
  const Patience patience{after(Deadline::clock::now(), std::max(access_.timeout, shortest_silence)), &stopping_};
  Feed& feed = feeds_.emplace_back(server, access_, patience);
  Session& session = feed.session;
  if (session.id() == 0) throw LinkError("it does not answer HELLO; tracking needs Redis 6 or later, and no proxy");
  Request request;
  request.command("CLIENT", "TRACKING", "ON", "REDIRECT", session.id(), "BCAST", "PREFIX", prefix_);
  request.command("SUBSCRIBE", channel);
  session.send(request, patience.deadline);
  require_accepted(session.receive(), "CLIENT TRACKING");
  require_accepted(session.receive(), fmt::format("SUBSCRIBE {}", channel));
  feed.due = Deadline::clock::now() + heartbeat;
}

Deadline Tracker::listen() {
  Deadline due = Deadline::max();
  for (auto feed = feeds_.begin(); feed != feeds_.end();) {
    try {
      serve(*feed);
      due = std::min(due, feed++->due);
    } catch (const std::exception& error) {
      lose(blame(feed->endpoint, access_.role, error.what()));
      feed = feeds_.erase(feed);
    }
  }
  return due;
}

void Tracker::serve(Feed& feed) {
  // A flood of notices must starve neither the other servers nor the heartbeat, which also bounds this thread's lag.
  constexpr int turn = 256;
  const Deadline now = Deadline::clock::now();
  int heard = 0;
  for (const Reply* message = nullptr; heard < turn && (message = feed.session.try_receive()) != nullptr; ++heard) {
    hear(feed, *message);
  }
  if (heard == turn) bell_.ring();

  if (now < feed.due) return;
  if (feed.owes_pong) throw LinkError("the connection for its notices went silent");
  feed.owes_pong = true;
  feed.due = Deadline::clock::now() + std::clamp(access_.timeout, shortest_silence, longest_silence);
  feed.session.send(Request().command("PING"), feed.due);
}

void Tracker::hear(Feed& feed, const Reply& message) {
  if (message.as_array(2)[0].as_string() == "pong") {
    feed.owes_pong = false;
    feed.due = Deadline::clock::now() + heartbeat;
    if (is_watching_) pause_ = {};
    return;
  }
  if (!is_watching_) return;
  const Reply& keys = message.as_array(3)[2];
  if (keys.is(Reply::Type::nil)) {
    watcher_.lost(blame(feed.endpoint, access_.role, "it was flushed"));
    watcher_.watching();
    return;
  }
  for (const Reply& key : keys.as_array()) watcher_.changed(key.as_string());
}

void Tracker::lose(const std::string& cause) {
  if (!stopping_ && (is_watching_ || cause != told_cause_)) watcher_.lost(cause);
  is_watching_ = false;
  told_cause_ = cause;
  pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  next_attempt_ = Deadline::clock::now() + pause_;
}

}  // namespace cachestore::detail::redis
