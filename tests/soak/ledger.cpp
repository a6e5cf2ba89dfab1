#include "soak/ledger.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <new>

namespace cachestore::soak {

static_assert(std::atomic<Time>::is_always_lock_free, "a lock would not be shared between processes");

Ledger& Ledger::make_shared() {
  void* const memory = ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return *new (memory) Ledger;
}

void Ledger::report_violation(std::string_view what) {
  constexpr std::uint64_t most_printed = 20;
  if (++violations <= most_printed) fmt::print(stderr, "violation: {}\n", what);
}

}  // namespace cachestore::soak
