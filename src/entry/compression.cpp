#include "entry/compression.hpp"

#include <lz4.h>

namespace cachestore::detail {
namespace {

constexpr std::size_t threshold = 1000;
constexpr std::size_t size_field = 4;
// LZ4 spends at least a byte on each 255 that it repeats, so a larger claim is refused before any is allocated.
constexpr std::size_t max_ratio = 255;

}  // namespace

void compress(Entry& entry, std::string& buffer) {
  if (entry.payload.size() < threshold) return;
  // With no more room than this, LZ4 gives up on a payload that would not shrink.
  buffer.resize(entry.payload.size() - size_field - 1);
  const int size = LZ4_compress_default(entry.payload.data(), buffer.data(), static_cast<int>(entry.payload.size()),
                                        static_cast<int>(buffer.size()));
  if (size <= 0) return;
  entry.plain_size = static_cast<std::uint32_t>(entry.payload.size());
  entry.payload = {buffer.data(), static_cast<std::size_t>(size)};
}

bool decompress(Entry& entry, std::string& buffer) {
  if (!entry.plain_size) return true;
  if (entry.payload.size() > max_value_size || *entry.plain_size > entry.payload.size() * max_ratio) return false;
  buffer.resize(*entry.plain_size);
  const int size = LZ4_decompress_safe(entry.payload.data(), buffer.data(), static_cast<int>(entry.payload.size()),
                                       static_cast<int>(buffer.size()));
  if (size != static_cast<int>(buffer.size())) return false;
  entry.plain_size.reset();
  entry.payload = buffer;
  return true;
}

}  // namespace cachestore::detail
