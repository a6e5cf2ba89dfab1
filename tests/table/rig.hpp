#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <cachestore/clock.hpp>

#include "table/table.hpp"

namespace cachestore::detail {

inline std::string key_of(std::size_t number) { return "key:" + std::to_string(number); }

inline void run_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) threads.emplace_back(body, i);
}

struct LeasePledge final : Pledge {
  using Pledge::Pledge;

  Put redeem() override {
    ++redemptions;
    return {.bytes = "lease", .expires = forever};
  }

  int redemptions = 0;
};

/// A table with short forms of its calls. Its clock is manual unless told otherwise.
struct TableRig {
  explicit TableRig(const MemoryConfig& limits = {},
                    std::shared_ptr<ManualClock> time = std::make_shared<ManualClock>())
      : manual(std::move(time)), clock(manual), table(limits, clock) {}

  Status put(std::string_view key, std::string_view bytes = "value", Millis ttl = never) {
    return table.put(key, bytes, after(clock.now(), ttl), false, Condition::none, {});
  }

  Status pin(std::string_view key, Millis ttl = never) {
    return table.put(key, "lease", after(clock.now(), ttl), true, Condition::none, {});
  }

  Status erase(std::string_view key) { return table.erase(key, Condition::none, {}); }

  /// Does not count as an access.
  [[nodiscard]] std::optional<std::string> peek(std::string_view key) const {
    const ReadGuard guard;
    const Node* const node = table.find(key);
    if (node == nullptr || !clock.is_before(node->expires())) return std::nullopt;
    return std::string(node->bytes());
  }

  Status fulfil(const Pledge& pledge) {
    constexpr std::string_view bytes = "value";
    return table.fulfil(pledge, {.size = bytes.size(), .write = copier_of(bytes)}, forever);
  }

  /// Takes the steps of a store's miss, and tells whether it had the key to itself.
  bool fill(std::string_view key) {
    LeasePledge pledge(key);
    if (!table.pledge(pledge)) return false;
    if (fulfil(pledge) == Status::conflict) table.put(key, "value", forever, false, Condition::ends_with, "lease");
    return true;
  }

  /// Takes the steps of a store's `fetch`, and tells whether it was a hit.
  bool fetch(std::string_view key) {
    {
      const ReadGuard guard;
      if (const Node* const node = table.find(key)) {
        table.record_access(*node);
        return true;
      }
    }
    fill(key);
    return false;
  }

  void attach(std::string_view key, std::shared_ptr<const void> object, std::size_t size) {
    const ReadGuard guard;
    if (const Node* const node = table.find(key)) table.attach(*node, this, std::move(object), size);
  }

  [[nodiscard]] Stats stats() const {
    Stats totals;
    table.add_stats(totals);
    return totals;
  }

  std::shared_ptr<ManualClock> manual;
  WallClock clock;
  Table table;
};

}  // namespace cachestore::detail
