#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/backend.hpp>

#include "simulation/world.hpp"

namespace cachestore::simulation {

/// The one server that all stores share. Each of its steps is atomic, and it gives no more than `Backend` promises.
class Server {
 public:
  explicit Server(World& world) : world_(world) {}

  void apply(Operation& operation);

  /// The keys that a sweep must remove if they last until it ends.
  [[nodiscard]] std::vector<std::string> list(const Sweep& sweep) const;
  /// Spares a key that was made after `began`, as a walk may.
  void sweep_away(const std::string& key, Step began);

  void evict_one();

  std::function<void(std::string_view key)> on_change;

 private:
  struct Item {
    std::string bytes;
    Millis expiry;
    Step created;
  };

  Item* find(std::string_view key);
  [[nodiscard]] bool allows(const Operation& change, const Item* item) const;
  void put(const Operation& write, Item* item);
  Status increment(Operation& addition, Item* item);
  void remove(std::string_view key);

  World& world_;
  std::map<std::string, Item, std::less<>> items_;
};

/// An operation and its result, for the trace.
std::string describe(const Operation& operation);

}  // namespace cachestore::simulation
