#include <cachestore/stores.hpp>

#include "layers/guard.hpp"
#include "layers/residence.hpp"
#include "memory/memory_backend.hpp"
#include "store/engine.hpp"

namespace cachestore {
namespace detail {

class MemoryStack {
 public:
  MemoryStack(const MemoryConfig& config, const StoreOptions& options)
      : reporter_(std::make_shared<Reporter>(options.on_event)),
        backend_(std::make_shared<MemoryBackend>(config, WallClock(options.clock))),
        guarded_(guard(backend_, "the memory store", client(), reporter_)) {
    gate_.open();
  }

  /// Nobody else shares the table, so its keys need no namespace.
  static ClientConfig client() { return {.name_space = ""}; }

  Foundation foundation() {
    return {.backend = guarded_,
            .reporter = reporter_,
            .residence = {.table = &backend_->table(), .gate = &gate_, .backlog = &guarded_->backlog()}};
  }

  void set_available(bool available) {
    if (!available) gate_.close();
    backend_->set_available(available);
    if (!available) return;
    // What the background would do soon is done now, so that a test need not wait for it.
    Operation ping{.kind = Operation::Kind::ping};
    execute_one(*guarded_, ping, Deadline::max());
    guarded_->drain();
    gate_.open();
  }

 private:
  std::shared_ptr<Reporter> reporter_;
  std::shared_ptr<MemoryBackend> backend_;
  std::shared_ptr<Replay> guarded_;
  Gate gate_;
};

}  // namespace detail

MemoryStore::MemoryStore(const StoreOptions& options) : MemoryStore(MemoryConfig(), options) {}

MemoryStore::MemoryStore(const MemoryConfig& config, const StoreOptions& options)
    : MemoryStore(std::make_shared<detail::MemoryStack>(config, options), options) {}

MemoryStore::MemoryStore(std::shared_ptr<detail::MemoryStack> stack, const StoreOptions& options)
    : CacheStore(std::make_unique<detail::Engine>(stack->foundation(), detail::MemoryStack::client(), options)),
      stack_(std::move(stack)) {}

void MemoryStore::set_available(bool available) { stack_->set_available(available); }

}  // namespace cachestore
