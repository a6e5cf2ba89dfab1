#include <cachestore/cache_store.hpp>

#include <algorithm>

#include "store/call.hpp"
#include "store/engine.hpp"
#include "store/values.hpp"

namespace cachestore {

CacheStore::CacheStore(std::unique_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}

CacheStore::~CacheStore() = default;

Outcome CacheStore::ping() {
  detail::Call call(*engine_, "ping", {}, {});
  Operation ping{.kind = Operation::Kind::ping};
  call.execute(ping);
  return call.noted(detail::outcome_of(ping));
}

Stats CacheStore::stats() const {
  Stats stats{.errors = engine_->reporter->errors(), .swept = engine_->swept};
  engine_->tallies.for_each([&stats](const detail::Tally& tally) {
    stats.hits += tally.hits.get();
    stats.stale_hits += tally.stale_hits.get();
    stats.misses += tally.misses.get();
    stats.loads += tally.loads.get();
  });
  engine_->backend->add_stats(stats);
  return stats;
}

void CacheStore::report(const Event& event) { engine_->reporter->report(event); }

LocalCache CacheStore::with_local_cache() { return LocalCache(engine_->scopes ? engine_->scopes->open() : nullptr); }

Invalidation CacheStore::invalidating(Strings keys, Strings tags) {
  // Refused now, since a destructor cannot throw.
  if (std::ranges::any_of(keys, &std::string::empty) || std::ranges::any_of(tags, &std::string::empty)) {
    throw std::invalid_argument("cachestore: invalidating was given an empty key or tag");
  }
  return {*this, std::move(keys), std::move(tags)};
}

Invalidation::Invalidation(CacheStore& store, Strings keys, Strings tags)
    : store_(&store), keys_(std::move(keys)), tags_(std::move(tags)) {}

Invalidation::Invalidation(Invalidation&& other) noexcept
    : store_(std::exchange(other.store_, nullptr)), keys_(std::move(other.keys_)), tags_(std::move(other.tags_)) {}

Invalidation::~Invalidation() { finish(); }

Outcome Invalidation::finish() {
  return store_ == nullptr ? Outcome(false) : std::exchange(store_, nullptr)->invalidate(keys_, tags_);
}

}  // namespace cachestore
