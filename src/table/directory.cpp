#include "table/directory.hpp"

#include <mutex>

namespace cachestore::detail::table_parts {

Directory::Directory() {
  levels_.push_back(std::make_unique<Level>(Level{.depth = 0, .entries = std::vector<Entry>(1)}));
  newest_ = levels_.back().get();
}

void Directory::reserve(std::uint32_t depth) {
  const std::lock_guard lock(lock_);
  const Level& old = *levels_.back();
  if (depth <= old.depth) return;
  auto level = std::make_unique<Level>(Level{.depth = depth, .entries = std::vector<Entry>(std::size_t{1} << depth)});
  for (std::size_t i = 0; i < level->entries.size(); ++i) {
    const Entry& source = old.entries[i >> (depth - old.depth)];
    level->entries[i].index.store(source.index.load(), std::memory_order_relaxed);
    level->entries[i].shard.store(source.shard.load(), std::memory_order_relaxed);
  }
  levels_.push_back(std::move(level));
  newest_ = levels_.back().get();
}

void Directory::publish(HashRange range, Shard& shard, Index index) {
  const std::lock_guard lock(lock_);
  Level& level = *levels_.back();
  const std::size_t count = std::size_t{1} << (level.depth - range.depth);
  for (std::size_t i = range.prefix * count; i < (range.prefix + 1) * count; ++i) {
    level.entries[i].index = index;
    level.entries[i].shard = &shard;
  }
}

}  // namespace cachestore::detail::table_parts
