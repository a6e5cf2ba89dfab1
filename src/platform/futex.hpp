#pragma once

// std::atomic::wait has no deadline.

#include <atomic>
#include <cstdint>

#include <cachestore/time.hpp>

namespace cachestore::detail {

using FutexWord = std::atomic<std::uint32_t>;

/// Sleeps while `word` holds `seen`, until the deadline at most. It may return early.
void futex_wait(const FutexWord& word, std::uint32_t seen, Deadline deadline);

/// Uses only the address, so the word may already be gone.
void futex_wake_all(const FutexWord* word);

}  // namespace cachestore::detail
