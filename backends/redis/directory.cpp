#include "redis/directory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "config/client.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail::redis {
namespace {

/// A failover closes no connection, so nothing but asking shows it for sure.
constexpr Millis regular_interval{1000};
constexpr Millis hurried_interval{100};
constexpr Millis visit_length{10'000};

}  // namespace

Directory::Directory(Discovery discovery, NodeSettings settings)
    : discovery_(std::move(discovery)), settings_(std::move(settings)), thread_(start_thread([this] { run(); })) {}

Directory::~Directory() {
  stopping_ = true;
  bell_.ring();
  for (const std::lock_guard lock(mutex_); const Known& each : known_) each.server->node().cancel();
  thread_.join();
}

std::shared_ptr<const Routes> Directory::routes(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (routes_) return routes_;
  // The thread itself comes here through an event's listener, but only after one of the two is set.
  if (!answered_.wait_until(lock, deadline, [this] { return routes_ || !failure_.empty(); })) {
    failure_ = discovery_.name + ": timed out asking which servers hold the keys";
  }
  if (routes_) return routes_;
  hurry();
  throw LinkError(failure_);
}

std::shared_ptr<Server> Directory::visit(const Endpoint& endpoint) {
  const std::lock_guard lock(mutex_);
  Known& known = known_at(endpoint);
  if (routes_ && std::ranges::count(routes_->layout.primaries, endpoint) != 0) return known.server;
  known.visited_until = Deadline::clock::now() + visit_length;
  if (std::ranges::count(tracked_, endpoint) == 0) instruct_trackers(discovery_.name + ": keys moved to a new node");
  return known.server;
}

void Directory::hurry() {
  if (!hurried_.exchange(true)) bell_.ring();
}

void Directory::doubt() {
  doubted_ = true;
  hurry();
}

void Directory::add(Tracker& tracker) {
  const std::lock_guard lock(mutex_);
  trackers_.push_back(&tracker);
  if (routes_ || !failure_.empty()) tracker.follow(tracked_, failure_);
}

void Directory::remove(Tracker& tracker) {
  const std::lock_guard lock(mutex_);
  std::erase(trackers_, &tracker);
}

void Directory::run() {
  while (!stopping_) {
    refresh();
    forget_unused();
    await_reason_to_ask();
  }
}

void Directory::refresh() {
  hurried_ = false;
  if (doubted_.exchange(false) && Deadline::clock::now() >= next_turn_) {
    scout_.move_on();
    next_turn_ = Deadline::clock::now() + regular_interval;
  }
  try {
    publish(scout_.ask());
  } catch (const std::exception& error) {
    if (!stopping_) record_failure(fmt::format("{}: {}", discovery_.name, error.what()));
  }
}

void Directory::await_reason_to_ask() {
  const Deadline asked = Deadline::clock::now();
  while (!stopping_ && !scout_.has_news()) {
    const Deadline due = asked + (hurried_ ? hurried_interval : regular_interval);
    if (Deadline::clock::now() >= due) return;
    bell_.wait(due, scout_.sockets());
  }
}

void Directory::publish(Layout layout) {
  std::vector<std::string> newcomers;
  if (const std::lock_guard lock(mutex_); !routes_ || routes_->layout != layout) {
    Routes routes{.layout = std::move(layout), .servers = {}};
    for (const Endpoint& primary : routes.layout.primaries) {
      Known& known = known_at(primary);
      known.visited_until = {};
      routes.servers.push_back(known.server);
      const bool is_new = routes_ ? std::ranges::count(routes_->layout.primaries, primary) == 0 : reported_down_;
      if (is_new) newcomers.push_back(describe(primary));
    }
    if (routes.layout.owners.empty()) depose_all_but(*routes.servers.front());
    routes_ = std::make_shared<const Routes>(std::move(routes));
    failure_.clear();
    answered_.notify_all();
    instruct_trackers(discovery_.name + ": keys moved to another server");
  }
  if (newcomers.empty()) return;
  settings_.reporter->report({.kind = Event::Kind::server_up,
                              .message = fmt::format("{} now uses {}", discovery_.name, fmt::join(newcomers, ", "))});
}

void Directory::record_failure(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (routes_) return;
    failure_ = cause;
    answered_.notify_all();
    instruct_trackers(cause);
  }
  if (std::exchange(reported_down_, true)) return;
  settings_.reporter->report({.kind = Event::Kind::server_down, .message = cause});
}

// Servers end on this thread alone, since ending one waits for its breaker's probe.
void Directory::forget_unused() {
  std::vector<Known> unused;
  const std::lock_guard lock(mutex_);
  const auto is_used = [now = Deadline::clock::now()](const Known& each) {
    return each.server.use_count() > 1 || now < each.visited_until;
  };
  const auto rest = std::partition(known_.begin(), known_.end(), is_used);
  unused.assign(std::make_move_iterator(rest), std::make_move_iterator(known_.end()));
  known_.erase(rest, known_.end());
  if (!std::ranges::is_permutation(tracked_servers(), tracked_))
    instruct_trackers(discovery_.name + ": a node no longer holds keys");
}

// Outside a cluster, an old primary sends nobody on: what it may yet confirm is lost, so callers stop waiting for it.
void Directory::depose_all_but(const Server& primary) {
  for (Known& each : known_) {
    if (each.server.get() == &primary) continue;
    each.is_deposed = true;
    each.server->node().cancel();
  }
}

Directory::Known& Directory::known_at(const Endpoint& endpoint) {
  const auto found = std::ranges::find_if(
      known_, [&](const Known& each) { return !each.is_deposed && each.server->node().endpoint() == endpoint; });
  return found != known_.end() ? *found : known_.emplace_back(Known{std::make_shared<Server>(endpoint, settings_)});
}

std::vector<Endpoint> Directory::tracked_servers() const {
  std::vector<Endpoint> servers = routes_ ? routes_->layout.primaries : std::vector<Endpoint>{};
  const Deadline now = Deadline::clock::now();
  for (const Known& each : known_) {
    const Endpoint& endpoint = each.server->node().endpoint();
    if (now < each.visited_until && std::ranges::count(servers, endpoint) == 0) servers.push_back(endpoint);
  }
  return servers;
}

void Directory::instruct_trackers(const std::string& cause) {
  tracked_ = tracked_servers();
  for (Tracker* tracker : trackers_) tracker->follow(tracked_, cause);
}

}  // namespace cachestore::detail::redis
