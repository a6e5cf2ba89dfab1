#include "platform/random.hpp"

#include <xxhash.h>

#include <random>

#include "platform/fork.hpp"

namespace cachestore::detail {

std::uint64_t random_bits() {
  struct Sequence {
    std::uint64_t generation, seed, position;
  };
  thread_local Sequence sequence{};
  if (sequence.generation != fork_generation()) {
    std::random_device device;
    std::uniform_int_distribution<std::uint64_t> any;
    sequence = {fork_generation(), any(device), any(device)};
  }
  ++sequence.position;
  const std::uint64_t bits = XXH3_64bits_withSeed(&sequence.position, sizeof sequence.position, sequence.seed);
  return bits != 0 ? bits : 1;
}

}  // namespace cachestore::detail
