#pragma once

#include <memory>

#include <cachestore/cache_store.hpp>

#include "layers/replay.hpp"
#include "layers/residence.hpp"
#include "simulation/link.hpp"

namespace cachestore::simulation {

/// A store, from its opening to its crash. It is the real policy over the real replay, local tier and scopes.
class Process {
 public:
  Process(World& world, Server& server, int number);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { link_->sever(); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] CacheStore& store() { return *store_; }
  [[nodiscard]] Link& link() { return *link_; }
  [[nodiscard]] bool has_backlog() const { return replay_->backlog() != 0; }

  /// Other stores' changes that were confirmed before this step have reached the local tier.
  [[nodiscard]] Step horizon() const;

  /// The background's work, for an actor.
  void replay();

  /// Its calls run on to their ends, but the server and the history hear no more of them.
  void crash();
  [[nodiscard]] bool has_crashed() const { return link_->is_severed(); }

 private:
  World& world_;
  int number_;
  std::shared_ptr<Link> link_;
  std::shared_ptr<detail::Replay> replay_;
  detail::Gate gate_;
  std::unique_ptr<CacheStore> store_;
};

}  // namespace cachestore::simulation
