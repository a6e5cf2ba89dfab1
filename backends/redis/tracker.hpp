#pragma once

#include <atomic>
#include <concepts>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include <cachestore/backend.hpp>

#include "redis/bell.hpp"
#include "redis/session.hpp"

namespace cachestore::detail::redis {

/// Tells a watcher of every change under a prefix, from a thread of its own, by Redis's broadcast tracking.
///
/// The watcher is `watching` only while every server has confirmed its subscription and answers the heartbeat:
/// notices stop without an error when a link goes silent.
class Tracker final : public Subscription {
 public:
  Tracker(Access access, std::string_view prefix, Watcher& watcher);
  ~Tracker() override;

  /// Listens to these servers from now on. What was heard before is void, even if they are the same ones.
  /// With no servers, it stays lost for that `cause`.
  void follow(std::vector<Endpoint> servers, std::string cause);

 private:
  struct Orders {
    std::vector<Endpoint> servers;
    std::string cause;
  };

  struct Feed {
    Feed(const Endpoint& source, const Access& access, Patience patience)
        : endpoint(source), session(source, access, patience) {}

    Endpoint endpoint;
    Session session;
    bool owes_pong = false;
    Deadline due{};  ///< Of the pong that it owes, or else of the next ping.
  };

  void run();
  void take_orders();
  void subscribe_to_all();
  void subscribe(const Endpoint& server);
  /// Returns when there is next something to do, news aside.
  Deadline listen();
  void serve(Feed& feed);
  void hear(Feed& feed, const Reply& message);
  void lose(const std::string& cause);

  Access access_;
  std::string prefix_;
  Watcher& watcher_;

  std::mutex mutex_;
  std::optional<Orders> orders_;
  std::atomic<bool> stopping_{false};
  Bell bell_;

  // The thread's own.
  std::vector<Endpoint> servers_;
  std::list<Feed> feeds_;
  bool is_watching_ = false;
  std::string told_cause_;
  Deadline next_attempt_{};
  Millis pause_{};

  std::thread thread_;
};

/// What `start` returns. A process that is out of threads or descriptors gets no subscription, and is told why.
std::unique_ptr<Subscription> start_watching(Watcher& watcher, std::invocable auto start) {
  try {
    return start();
  } catch (const std::system_error& error) {
    watcher.lost(error.what());
    return nullptr;
  }
}

}  // namespace cachestore::detail::redis
