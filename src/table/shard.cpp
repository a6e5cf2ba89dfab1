#include "table/shard.hpp"

#include <mutex>
#include <utility>

namespace cachestore::detail::table_parts {
namespace {

// A shard's policy needs some hundreds of keys to judge well. The first splits come early, to spread the writers.
constexpr std::size_t most_keys(HashRange range) { return range.depth < 5 ? 1100 : Index::max_count; }

}  // namespace

Shard::Shard(Commons& commons, HashRange range, std::size_t count)
    : eviction_(commons.hasher, commons.usage),
      commons_(commons),
      range_(range),
      index_(Index::make(commons_.heap, count)) {}

Shard::Shard(Commons& commons) : Shard(commons, HashRange(), 0) {
  commons_.schedule.add(*this);
  commons_.directory.publish(range_, *this, index_);
}

Shard::~Shard() {
  index_.for_each([this](Index::Position at) { Node::Deleter{&commons_.heap}(at.node); });
  index_.memory().free(commons_.heap);
}

void Shard::count_in(Node& node) {
  ++count_;
  if (node.marks().pinned) {
    pinned_bytes_ += node.charge();
  } else {
    ++account_.used.entries;
    account_.used.bytes += node.charge();
  }
}

void Shard::count_out(Node& node) {
  --count_;
  if (node.marks().pinned) {
    pinned_bytes_ -= node.charge();
  } else {
    --account_.used.entries;
    account_.used.bytes -= node.charge();
  }
}

void Shard::set_deadline(Instant deadline) {
  if (deadline != deadline_) commons_.schedule.move(*this, std::exchange(deadline_, deadline), deadline);
}

void Shard::link(Hash hash, Index::Position found, Node::Owner node, Unlinked& unlinked) {
  // Only a shard that found no memory to grow can be this full.
  if (found.node == nullptr && count_ == index_.bucket_count() * Index::bucket_slots) throw std::bad_alloc();
  eviction_.add(index_, range_, hash, *node, found.node);
  Node& linked = *node.release();
  if (linked.expires() < deadline_) set_deadline(linked.expires());
  count_in(linked);
  if (found.node == nullptr) {
    found = index_.insert(hash, linked);
  } else {
    index_.replace(found, linked);
    count_out(*found.node);
    unlinked.add(*std::exchange(found.node, &linked));
  }
  cover_expiry(index_, found);
}

void Shard::unlink(Hash hash, Index::Position at, Unlinked& unlinked) {
  index_.remove(hash, at);
  eviction_.remove(*at.node);
  count_out(*at.node);
  unlinked.add(*at.node);
}

void Shard::attach(Node& node, std::unique_ptr<Node::Attachment> attachment) {
  count_out(node);
  node.attach(std::move(attachment));
  count_in(node);
}

void Shard::hold(Pledge& pledge) {
  pledge_ = &pledge;
  eviction_.expect(index_, pledge.hash);
}

void Shard::redeem(Unlinked& unlinked) try {
  Pledge* const pledge = std::exchange(pledge_, nullptr);
  if (pledge == nullptr) return;
  const auto [bytes, expires] = pledge->redeem();
  if (auto node = Node::make(commons_.heap, pledge->key, bytes, expires, true)) {
    link(pledge->hash, {}, std::move(node), unlinked);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the owner finds its node gone, as after an erase.
}

bool Shard::has_its_share() const {
  const std::size_t entries = commons_.budget.entries();
  return account_.used.entries << range_.depth >= entries - (entries / 8);
}

std::size_t Shard::evict(const Node* spared, Unlinked& unlinked) {
  // Room for a large value comes from many shards, so that none loses its best keys.
  constexpr std::size_t most = 16;
  std::size_t evicted = 0;
  for (; evicted < most && account_.used.entries != 0 && commons_.budget.is_exceeded(account_); ++evicted) {
    const auto [at, hash] = eviction_.choose(index_, spared);
    if (at.node == nullptr) break;
    unlink(hash, at, unlinked);
    ++evictions_;
  }
  return evicted;
}

void Shard::expire(Instant now, Unlinked& unlinked) {
  if (now < deadline_) return;
  set_deadline(sweep_expired(index_, now, unlinked,
                             [&](Index::Position at) { unlink(commons_.hasher(at.node->key()), at, unlinked); }));
}

bool Shard::evacuate(Unlinked& unlinked) {
  const Heap::Draining draining(commons_.heap);
  for (std::size_t bucket = 0; bucket < index_.bucket_count(); ++bucket) {
    if (unlinked.is_full()) return false;
    index_.for_each_in(bucket, [&](Index::Position at) {
      if (Node* const copy = draining.holds(at.node) ? at.node->move(commons_.heap) : nullptr) {
        index_.replace(at, *copy);
        unlinked.add(*at.node);
      }
    });
  }
  if (draining.holds(index_.memory().memory)) {
    // Rebuilding may throw, and so waits for a turn that has unlinked nothing.
    if (!unlinked.items().empty()) return false;
    rebuild(unlinked);
  }
  return true;
}

void Shard::report() {
  commons_.budget.settle(account_);
  crowding_.store(account_.used.entries << range_.depth, std::memory_order_relaxed);
}

void Shard::settle(Unlinked& unlinked) {
  report();
  try {
    if (count_ > most_keys(range_)) {
      split(unlinked);
    } else if (!index_.suits(count_)) {
      rebuild(unlinked);
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the old index serves, and the next change retries.
  }
}

void Shard::rebuild(Unlinked& unlinked) {
  const Index old = std::exchange(index_, Index::make(commons_.heap, count_));
  old.for_each(
      [&](Index::Position at) { cover_expiry(index_, index_.insert(commons_.hasher(at.node->key()), *at.node)); });
  commons_.directory.publish(range_, *this, index_);
  unlinked.add(old.memory());
}

void Shard::split(Unlinked& unlinked) {
  // The large allocations come before any change. Each half is sized for half the keys, but has slots for nearly all.
  commons_.directory.reserve(range_.depth + 1);
  std::unique_ptr<Shard> made(new Shard(commons_, range_.half(1), count_ / 2));
  const Index lower = Index::make(commons_.heap, count_ / 2);
  divide(*made.release(), lower, unlinked);
}

void Shard::divide(Shard& upper, Index lower, Unlinked& unlinked) noexcept {
  const std::lock_guard lock(upper);
  commons_.schedule.add(upper);
  eviction_.split(upper.range_, upper.eviction_);
  const Index old = std::exchange(index_, lower);
  range_ = range_.half(0);
  if (pledge_ != nullptr && !owns(pledge_->hash)) upper.pledge_ = std::exchange(pledge_, nullptr);
  old.for_each([&](Index::Position at) {
    Node& node = *at.node;
    const Hash hash = commons_.hasher(node.key());
    const Index index = owns(hash) ? index_ : upper.index_;
    cover_expiry(index, index.insert(hash, node));
    if (owns(hash)) return;
    count_out(node);
    eviction_.remove(node);
    upper.count_in(node);
    upper.eviction_.adopt(node);
  });
  // The reservation moves with the nodes, so that the table's totals never waver.
  upper.account_.reserved = upper.account_.used;
  account_.reserved.entries -= upper.account_.used.entries;
  account_.reserved.bytes -= upper.account_.used.bytes;
  report();
  upper.report();
  upper.set_deadline(deadline_);
  upper.next_ = next_.load();
  next_ = &upper;
  commons_.directory.publish(upper.range_, upper, upper.index_);
  commons_.directory.publish(range_, *this, index_);
  unlinked.add(old.memory());
}

void Shard::add_stats(Stats& stats) const {
  stats.evictions += evictions_;
  stats.entries += count_;
  stats.bytes += account_.used.bytes + pinned_bytes_;
}

}  // namespace cachestore::detail::table_parts
