#pragma once

#include <cstdint>

namespace cachestore::detail {

/// 64 random bits, never all zero. Each thread of each process has its own sequence, seeded by the system.
std::uint64_t random_bits();

}  // namespace cachestore::detail
