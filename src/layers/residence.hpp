#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "platform/fork.hpp"

namespace cachestore::detail {

class Table;

/// Whether a table's entries may be served.
class Gate {
 public:
  void open() { last_generation_ = UINT64_MAX; }
  /// A forked child finds it closed.
  void open_in_this_process() { last_generation_ = fork_generation(); }
  void close() { last_generation_ = 0; }

  [[nodiscard]] bool is_open() const { return last_generation_.load(std::memory_order_acquire) >= fork_generation(); }

 private:
  std::atomic<std::uint64_t> last_generation_{0};
};

/// Entries in this process that a hit may read directly, past every layer. Its keys lack the namespace.
struct Residence {
  Table* table = nullptr;  ///< Null when there are none.
  const Gate* gate = nullptr;
  /// Set where the table is the store itself rather than a copy: the invalidations that have not reached it yet.
  const std::atomic<std::size_t>* backlog = nullptr;

  [[nodiscard]] bool is_open() const {
    return table != nullptr && gate->is_open() && (backlog == nullptr || backlog->load(std::memory_order_acquire) == 0);
  }
  [[nodiscard]] bool is_complete() const { return backlog != nullptr; }
};

}  // namespace cachestore::detail
