#include "table/expiry.hpp"

#include <mutex>

namespace cachestore::detail::table_parts {

void ExpirySchedule::add(Shard& shard) {
  const std::lock_guard lock(lock_);
  order_.emplace(forever, &shard);
  publish();
}

void ExpirySchedule::move(Shard& shard, Instant from, Instant to) {
  const std::lock_guard lock(lock_);
  auto entry = order_.extract({from, &shard});
  entry.value().first = to;
  order_.insert(std::move(entry));
  publish();
}

void ExpirySchedule::publish() {
  // Every write reads these, so they are stored only when they change.
  const auto [deadline, shard] = *order_.begin();
  if (earliest_shard_.load() != shard) earliest_shard_ = shard;
  if (earliest_.load() != deadline) earliest_ = deadline;
}

}  // namespace cachestore::detail::table_parts
