#pragma once

#include <string>
#include <vector>

#include <cachestore/cache_store.hpp>

#include "simulation/process.hpp"

namespace cachestore::simulation {

/// One random call on a store, entered in the history.
class Visit {
 public:
  /// `scope_opened` is when the caller's `with_local_cache` scope was, if it has one.
  Visit(World& world, Process& process, Step scope_opened);

  void make_any_call();
  /// Reads every key, whatever its version.
  void audit();

 private:
  using Action = void (Visit::*)();

  void perform(Action action);
  void begin(Verb verb, std::string_view name);
  void choose_options();
  void choose_batch();
  [[nodiscard]] std::vector<std::string> key_names() const;

  std::size_t new_value(int key);
  std::string value_to_write(int key);
  std::vector<std::string> load(const std::vector<std::string>& keys, Fill& fill);
  void misbehave(Fill& fill, std::size_t value);
  void answer(int key, const std::string& text);
  void settle(const Outcome& outcome, Set keys);

  void fetch();
  void fetch_multi();
  void force();
  void refresh();
  void read();
  void read_multi();
  void read_keys();
  void write();
  void write_multi();
  void write_unless_exist();
  void write_through();
  void erase();
  void erase_multi();
  void erase_matched();
  void clear();
  void invalidate_tag();
  void expire();
  void touch();
  void update();
  void increment();
  void read_counter();
  void write_counter();

  World& world_;
  Dice& dice_;
  Process& process_;
  CacheStore& store_;
  Step scope_opened_;
  Call& call_;
  std::vector<int> keys_;
  std::string key_;  ///< The first of them.
  Options options_;
  bool nested_ = false;
};

}  // namespace cachestore::simulation
