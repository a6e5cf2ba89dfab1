#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/backend.hpp>

#include "simulation/world.hpp"
#include "table/table.hpp"

namespace cachestore::simulation {

/// The one server that all stores share. Each of its steps is atomic, and it gives no more than `Backend` promises.
class Server {
 public:
  explicit Server(World& world);

  [[nodiscard]] detail::Table& table() { return table_; }

  void apply(Operation& operation);

  /// The keys that a sweep must remove if they last until it ends.
  [[nodiscard]] std::vector<std::string> list(const Sweep& sweep);
  /// Spares a key that was made after `began`, as a walk may.
  void sweep_away(const std::string& key, Step began);

  void evict_one();

  std::function<void(std::string_view key)> on_change;

 private:
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  [[nodiscard]] bool allows(const Operation& change, const std::optional<std::string>& stored) const;
  void put(std::string_view key, std::string_view bytes, Millis ttl);
  Status increment(Operation& addition, std::optional<std::string> stored);
  void note_stored(std::string_view bytes);

  World& world_;
  detail::Table table_;
  std::map<std::string, Step, std::less<>> created_;
};

/// An operation and its result, for the trace.
std::string describe(const Operation& operation);

}  // namespace cachestore::simulation
