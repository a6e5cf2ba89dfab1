#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "redis/bell.hpp"
#include "redis/node.hpp"
#include "redis/scout.hpp"
#include "redis/tracker.hpp"

namespace cachestore::detail::redis {

/// A layout with a server for each of its primaries. It never changes.
struct Routes {
  Layout layout;
  std::vector<std::shared_ptr<Server>> servers;
};

/// One process's knowledge of which servers hold the keys. A thread of its own asks every second, and sooner when it
/// hears of trouble. While nobody answers, the last routes stand.
class Directory {
 public:
  Directory(Discovery discovery, NodeSettings settings);
  ~Directory();

  /// Waits only while the first answer is on its way. Throws `LinkError` when there has been none.
  std::shared_ptr<const Routes> routes(Deadline deadline);

  /// A server that a redirection names, which may be no primary yet.
  std::shared_ptr<Server> visit(const Endpoint& endpoint);

  /// Has the layout asked for again soon.
  void hurry();
  /// The same after a failure, when the informant may be the one that is out of date.
  void doubt();

  /// Keeps the tracker on every server that keys are read from, until it is removed.
  void add(Tracker& tracker);
  void remove(Tracker& tracker);

 private:
  struct Known {
    std::shared_ptr<Server> server;
    Deadline visited_until{};  ///< Until then it is tracked, primary or not.
    bool is_deposed = false;   ///< Its calls were cancelled, and it only waits for them to end.
  };

  void run();
  void refresh();
  void await_reason_to_ask();
  void publish(Layout layout);
  void record_failure(const std::string& cause);
  void forget_unused();
  // These four need the lock.
  void depose_all_but(const Server& primary);
  Known& known_at(const Endpoint& endpoint);
  [[nodiscard]] std::vector<Endpoint> tracked_servers() const;
  void instruct_trackers(const std::string& cause);

  Discovery discovery_;
  NodeSettings settings_;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::shared_ptr<const Routes> routes_;
  std::string failure_;  ///< Why there are no routes.
  std::vector<Known> known_;
  std::vector<Tracker*> trackers_;
  std::vector<Endpoint> tracked_;

  std::atomic<bool> hurried_{false};
  std::atomic<bool> doubted_{false};
  std::atomic<bool> stopping_{false};
  Bell bell_;

  // The thread's own.
  Scout scout_{discovery_, stopping_};
  Deadline next_turn_{};  ///< When doubt may next change the informant.
  bool reported_down_ = false;

  std::thread thread_;
};

}  // namespace cachestore::detail::redis
