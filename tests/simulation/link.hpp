#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include <cachestore/backend.hpp>

#include "simulation/server.hpp"
#include "simulation/world.hpp"

namespace cachestore::simulation {

/// One store's way to the server, on which requests, replies and notices are delayed and lost.
class Link final : public Backend {
 public:
  Link(World& world, Server& server, int process) : world_(world), server_(server), process_(process) {}

  [[nodiscard]] Traits traits() const override { return world_.scenario.traits; }
  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;
  std::unique_ptr<Subscription> watch(std::string_view prefix, Watcher& watcher) override;

  /// Nothing passes from now on.
  void sever() { severed_ = true; }
  [[nodiscard]] bool is_severed() const { return severed_; }

  void notice(std::string_view key);
  /// Notices are lost from now on. The store learns of that later, and later still hears them again.
  void lose_notices();
  /// The step of the first change that the store's local tier may have missed.
  [[nodiscard]] Step heard_until() const { return notices_.empty() ? not_yet : notices_.front().step; }

 private:
  enum class Fate : std::uint8_t { answered, refused, undelivered, reply_lost, lands_late };
  enum class Hearing : std::uint8_t { off, on, broken };

  struct Notice {
    std::string key;
    Step step;
  };

  Fate draw_fate();
  [[nodiscard]] std::vector<Operation*> order_of(Batch batch);
  void send(Operation& operation, Fate fate);
  void land_late(const Operation& operation);
  void note_trouble();
  void start_notices();

  World& world_;
  Server& server_;
  int process_;
  bool severed_ = false;
  int outage_ = 0;  ///< How many more requests fail.
  Watcher* watcher_ = nullptr;
  Hearing hearing_ = Hearing::off;
  std::deque<Notice> notices_;
};

}  // namespace cachestore::simulation
