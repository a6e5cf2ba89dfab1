#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/thread_slot.hpp"

namespace cachestore::detail::table_parts {

/// Starts to load what lies `offset` bytes after an address. Neither need be valid.
inline void prefetch_to_read(const void* address, std::size_t offset = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic could leave the object.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + offset));
  asm volatile("");  // Or else g++ finds that the caller has no effect, and drops the call.
}

/// Starts to take cache lines from other cores. The address need not be valid.
inline void prefetch_to_write(const void* address, std::size_t size = 1) {
  for (std::size_t offset = 0; offset < size; offset += cache_line) {
#if defined(__x86_64__)
    // Without a target flag the builtin asks only for a shared copy, and the write would wait a second time.
    asm("prefetchw (%0,%1)" : : "r"(address), "r"(offset));
#else
    __builtin_prefetch(static_cast<const char*>(address) + offset, 1);
    asm volatile("");
#endif
  }
}

}  // namespace cachestore::detail::table_parts
