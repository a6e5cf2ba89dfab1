#include "memory/memory_backend.hpp"

#include <cachestore/errors.hpp>

#include "layers/layer.hpp"

namespace cachestore::detail {
namespace {

constexpr std::string_view unavailable = "the memory store was set unavailable";
constexpr std::size_t min_size = 1000;

MemoryConfig validated(const MemoryConfig& config) {
  if (config.size < min_size) throw ConfigError("cachestore: size is in bytes, such as 64MB, and must be at least 1KB");
  if (config.max_entries == 0U) throw ConfigError("cachestore: max_entries must be at least 1; null:// stores nothing");
  return config;
}

}  // namespace

MemoryBackend::MemoryBackend(const MemoryConfig& config, const WallClock& clock)
    : clock_(clock), table_(validated(config), clock) {}

Backend::Traits MemoryBackend::traits() const {
  return {.max_value_size = table_.max_value_size(), .in_process = true, .ordered = true, .lists_keys = true};
}

void MemoryBackend::execute(Batch batch, Deadline /*deadline*/) {
  if (!available_.load(std::memory_order_relaxed)) {
    fail_all(batch, unavailable);
    return;
  }
  for (Operation* operation : batch) {
    switch (operation->kind) {
      case Operation::Kind::get: get(*operation); break;
      case Operation::Kind::put: put(*operation); break;
      case Operation::Kind::erase:
        operation->status = table_.erase(operation->key, operation->condition, operation->expected);
        break;
      case Operation::Kind::ping: operation->status = Status::done; break;
      case Operation::Kind::increment: operation->status = Status::conflict; break;
    }
  }
}

void MemoryBackend::get(Operation& read) {
  const ReadGuard guard;
  const Node* node = table_.find(read.key);
  if (node == nullptr) {
    table_.reveal(read.key);
    node = table_.find(read.key);
  }
  if (node == nullptr || !clock_.is_before(node->expires())) {
    read.status = Status::absent;
    return;
  }
  if (read.lookup) table_.record_access(*node);
  read.bytes = node->bytes();
  read.status = Status::done;
}

void MemoryBackend::put(Operation& write) {
  const Instant expires = write.ttl >= never ? forever : after(clock_.now(), write.ttl);
  write.status = table_.put(write.key, write.value, expires, write.pinned, write.condition, write.expected);
  if (write.status == Status::refused) write.error = "the entry is too large for the memory store's size";
}

Outcome MemoryBackend::sweep(const Sweep& sweep) {
  if (!available_) return Outcome::failure(std::string(unavailable));
  const std::size_t removed = table_.erase_if([&sweep](std::string_view key) {
    return key.starts_with(sweep.prefix) && (!sweep.matches || sweep.matches(key));
  });
  if (sweep.progress) sweep.progress(removed);
  return Outcome(removed != 0);
}

}  // namespace cachestore::detail
