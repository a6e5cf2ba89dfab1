#pragma once

#include <string>

#include "entry/entry.hpp"

namespace cachestore::detail {

/// Compresses the payload into `buffer`, if it is large enough to be worth a try and shrinks.
void compress(Entry& entry, std::string& buffer);

/// Decompresses the payload into `buffer`, if it is compressed. False when it is damaged.
bool decompress(Entry& entry, std::string& buffer);

}  // namespace cachestore::detail
