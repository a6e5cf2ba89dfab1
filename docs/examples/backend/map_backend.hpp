#pragma once

#include <map>
#include <mutex>
#include <string>

#include <cachestore/backend.hpp>

/// The smallest whole backend: a map behind a mutex. A real one would talk to its server in `execute`.
class MapBackend final : public cachestore::Backend {
 public:
  [[nodiscard]] Traits traits() const override { return {.max_value_size = 1 << 20, .lists_keys = true}; }

  void execute(cachestore::Batch batch, cachestore::Deadline /*deadline*/) override {
    const std::lock_guard lock(mutex_);
    for (cachestore::Operation* operation : batch) operation->status = apply(*operation);
  }

  cachestore::Outcome sweep(const cachestore::Sweep& sweep) override {
    const std::lock_guard lock(mutex_);
    const auto removed = std::erase_if(items_, [&](const auto& item) {
      return item.first.starts_with(sweep.prefix) && (!sweep.matches || sweep.matches(item.first));
    });
    return cachestore::Outcome(removed > 0);
  }

 private:
  using Kind = cachestore::Operation::Kind;
  using Status = cachestore::Status;

  struct Item {
    std::string bytes;
    cachestore::Deadline kept_until;
  };

  Status apply(cachestore::Operation& operation) {
    if (operation.kind == Kind::ping) return Status::done;

    const auto now = cachestore::Deadline::clock::now();
    const std::string key(operation.key);
    const auto item = items_.find(key);
    const bool present = item != items_.end() && now < item->second.kept_until;
    const std::string_view stored = present ? item->second.bytes : std::string_view();
    if (!holds(operation.condition, operation.expected, present ? &stored : nullptr)) return Status::conflict;

    if (operation.kind == Kind::put) {
      items_[key] = {std::string(operation.value), cachestore::after(now, operation.ttl)};
      return Status::done;
    }
    if (operation.kind == Kind::get) operation.bytes = stored;
    if (operation.kind == Kind::erase) items_.erase(key);
    return present ? Status::done : Status::absent;
  }

  std::mutex mutex_;
  std::map<std::string, Item> items_;
};
