#include "table/table.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>
#include <vector>

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

// Each sweep removes some dozens of nodes, so these bound the pause of a write and of the destructor.
constexpr std::size_t sweeps_per_write = 16;
constexpr std::size_t sweeps_per_tidy = 1024;
constexpr std::size_t most_compaction_steps = 64;

// An idle table wakes at most once a second, and notices within a minute that the system's clock was set.
Millis rest_until(Instant moment, Instant now) { return std::clamp<Millis>(moment - now, 1s, 1min); }

bool is_live(const Node* node, Instant now) { return node != nullptr && now < node->expires(); }

bool meets(Condition condition, std::string_view expected, const Node* node, Instant now) {
  if (!is_live(node, now)) return holds(condition, expected, nullptr);
  const std::string_view stored = node->bytes();
  return holds(condition, expected, &stored);
}

}  // namespace

Table::Shards::~Shards() {
  for (Shard* shard = first.next(); shard != nullptr;) delete std::exchange(shard, shard->next());
}

Table::Table(const MemoryConfig& limits, WallClock clock)
    : commons_(limits), clock_(std::move(clock)), reclaimer_(commons_.heap, limits.size) {}

Table::~Table() = default;

std::unique_lock<Table::Shard> Table::lock_shard(Hash hash) {
  while (true) {
    std::unique_lock lock(commons_.directory.shard_for(hash));
    if (lock.mutex()->owns(hash)) return lock;
  }
}

std::unique_lock<Table::Shard> Table::lock_key(Hash hash) {
  while (true) {
    auto lock = lock_shard(hash);
    const Pledge* const pledge = lock.mutex()->pledge();
    if (pledge == nullptr || pledge->hash != hash) return lock;
    redeem(lock);
  }
}

void Table::redeem(std::unique_lock<Shard>& lock) {
  Unlinked unlinked;
  lock.mutex()->redeem(unlinked);
  finish(lock, unlinked);
}

void Table::finish(std::unique_lock<Shard>& lock, Unlinked& unlinked) {
  lock.mutex()->settle(unlinked);
  lock.unlock();
  if (!reclaimer_.retire(unlinked) || commons_.heap.is_fragmented()) tidy_by(Instant());
}

Status Table::put(std::string_view key, std::string_view bytes, Instant expires, bool pinned, Condition condition,
                  std::string_view expected) {
  return apply({key, commons_.hasher(key), {bytes.size(), copier_of(bytes)}, expires, pinned, condition, expected});
}

Status Table::apply(const Write& write) try {
  const auto& [key, hash, content, expires, pinned, condition, expected, fulfils] = write;
  const auto& limit = commons_.budget.limit();
  if (key.size() > Node::max_key_size || content.size > Node::max_bytes_size ||
      Node::charge_for(key.size() + content.size) > limit.bytes || limit.entries == 0) {
    return Status::refused;
  }
  commons_.directory.shard_for(hash).prefetch();
  commons_.directory.index_for(hash).prefetch(hash);
  Node::Owner node = Node::make(commons_.heap, key, content, expires, pinned);
  if (node == nullptr) return Status::refused;
  const Node* const written = node.get();
  const Instant now = time_for_expiry();
  if (is_expiry_due(now)) expire(now, sweeps_per_write);

  Unlinked unlinked;
  auto lock = fulfils != nullptr ? lock_shard(hash) : lock_key(hash);
  Shard& shard = *lock.mutex();
  Index::Position found;
  if (fulfils != nullptr) {
    if (shard.pledge() != fulfils) return Status::conflict;
    shard.drop_pledge();
  } else {
    found = shard.index().find(hash, key);
    if (!meets(condition, expected, found.node, now)) return Status::conflict;
  }
  shard.link(hash, found, std::move(node), unlinked);
  if (!pinned && !is_expiry_due(now) && shard.has_its_share()) shard.evict(written, unlinked);
  finish(lock, unlinked);

  if (!pinned && commons_.budget.is_exceeded()) make_room(now, written);
  // A larger write can open a larger hole, so it does more of the work.
  if (is_compaction_due()) compact(std::min(1 + (content.size / 1024), most_compaction_steps));
  tidy_by(commons_.schedule.earliest());
  if (commons_.heap.take_huge_page_request()) wake_worker(0ms);
  return Status::done;
} catch (const std::bad_alloc&) {
  return Status::failed;
}

Status Table::erase(std::string_view key, Condition condition, std::string_view expected) {
  const Hash hash = commons_.hasher(key);
  const Instant now = time_for_expiry();
  auto lock = lock_key(hash);
  const Index::Position found = lock.mutex()->index().find(hash, key);
  if (!meets(condition, expected, found.node, now)) return Status::conflict;
  const bool absent = condition == Condition::none && !is_live(found.node, now);
  if (found.node != nullptr) {
    Unlinked unlinked;
    lock.mutex()->unlink(hash, found, unlinked);
    finish(lock, unlinked);
  }
  return absent ? Status::absent : Status::done;
}

bool Table::pledge(Pledge& pledge) {
  pledge.hash = commons_.hasher(pledge.key);
  auto lock = lock_shard(pledge.hash);
  // A load that is still running when the next begins is slow enough not to notice the cost.
  for (; lock.mutex()->pledge() != nullptr; lock = lock_shard(pledge.hash)) redeem(lock);
  if (lock.mutex()->index().find(pledge.hash, pledge.key).node != nullptr) return false;
  lock.mutex()->hold(pledge);
  return true;
}

bool Table::withdraw(const Pledge& pledge) {
  const auto lock = lock_shard(pledge.hash);
  if (lock.mutex()->pledge() != &pledge) return false;
  lock.mutex()->drop_pledge();
  return true;
}

std::size_t Table::erase_if(const std::function<bool(std::string_view key)>& matches) {
  std::size_t erased = 0;
  std::vector<const Node*> nodes;
  for (Shard* shard = &shards_.first; shard != nullptr;) {
    const ReadGuard guard;
    nodes.clear();
    // Should the shard split later, the keys of both halves are already listed.
    Unlinked unlinked;
    std::unique_lock lock(*shard);
    shard->redeem(unlinked);
    shard->index().for_each([&](Index::Position at) { nodes.push_back(at.node); });
    shard = shard->next();
    finish(lock, unlinked);
    for (const Node* node : nodes) {
      if ((!matches || matches(node->key())) && erase(node->key(), Condition::none, {}) == Status::done) ++erased;
    }
  }
  if (!flush() || is_compaction_due()) tidy_by(Instant());
  return erased;
}

void Table::attach(const Node& node, const void* type, std::shared_ptr<const void> object, std::size_t size) {
  constexpr std::size_t overhead = sizeof(Node::Attachment) + 16;
  const std::size_t room = commons_.budget.limit().bytes - node.charge();
  if (node.has_attachment() || room < overhead || room - overhead < size) return;
  auto attachment = std::make_unique<Node::Attachment>(
      Node::Attachment{.type = type, .object = std::move(object), .charge = size + overhead});
  const Hash hash = commons_.hasher(node.key());
  auto lock = lock_shard(hash);
  Node* const linked = lock.mutex()->index().find(hash, node.key()).node;
  if (linked != &node || node.has_attachment()) return;
  lock.mutex()->attach(*linked, std::move(attachment));
  Unlinked unlinked;
  finish(lock, unlinked);
  if (commons_.budget.is_exceeded()) make_room(time_for_expiry(), &node);
}

std::size_t Table::max_value_size() const {
  constexpr std::size_t short_key = 16;
  constexpr std::size_t rounding = 15;
  const std::size_t size = commons_.budget.limit().bytes;
  return std::min(size - std::min(size, Node::charge_for(short_key) + rounding), Node::max_bytes_size);
}

void Table::add_stats(Stats& stats) const {
  for (Shard* shard = &shards_.first; shard != nullptr;) {
    const std::lock_guard lock(*shard);
    shard->add_stats(stats);
    shard = shard->next();
  }
}

Instant Table::time_for_expiry() const {
  return clock_.is_before(commons_.schedule.earliest()) ? Instant::min() : clock_.now();
}

void Table::expire(Instant now, std::size_t sweeps) {
  for (; sweeps != 0 && is_expiry_due(now); --sweeps) {
    Unlinked unlinked;
    std::unique_lock lock(commons_.schedule.earliest_shard());
    lock.mutex()->expire(now, unlinked);
    finish(lock, unlinked);
  }
}

void Table::make_room(Instant now, const Node* spared) {
  while (commons_.budget.is_exceeded()) {
    if (is_expiry_due(now)) {
      expire(now, 1);
    } else if (!evict_from(next_crowded_shard(), spared)) {
      // Few shards have anything to give, so ask them all.
      Shard* shard = &shards_.first;
      while (shard != nullptr && commons_.budget.is_exceeded() && !evict_from(*shard, spared)) shard = shard->next();
      if (shard == nullptr) return;
    }
  }
}

Table::Shard& Table::next_crowded_shard() {
  constexpr int candidates = 4;
  Shard* shard = eviction_cursor_.load();
  Shard* most_crowded = shard;
  for (int i = 0; i < candidates; ++i) {
    if (shard->crowding() > most_crowded->crowding()) most_crowded = shard;
    Shard* const next = shard->next();
    shard = next != nullptr ? next : &shards_.first;
  }
  eviction_cursor_.store(shard, std::memory_order_release);
  return *most_crowded;
}

bool Table::evict_from(Shard& shard, const Node* spared) {
  if (shard.crowding() == 0) return false;
  Unlinked unlinked;
  std::unique_lock lock(shard);
  const bool evicted = shard.evict(spared, unlinked) != 0;
  finish(lock, unlinked);
  return evicted;
}

void Table::compact(std::size_t steps) try {
  // While the last round's regions are still held, another round would only take more memory.
  const auto is_held_up = [this] { return compaction_cursor_.load() == nullptr && commons_.heap.is_draining(); };
  for (unsigned stalls = 1; commons_.heap.is_fragmented() && is_held_up() && table_parts::may_give_way(stalls);
       ++stalls) {
    table_parts::give_way(stalls);
    flush();
  }
  Shard* shard = compaction_cursor_.load();
  if (shard == nullptr && commons_.heap.is_fragmented()) {
    commons_.heap.start_draining();
    compaction_cursor_ = shard = &shards_.first;
  }
  for (; steps != 0 && shard != nullptr; --steps, shard = compaction_cursor_.load()) {
    Unlinked unlinked;
    std::unique_lock lock(*shard);
    const bool ended = shard->evacuate(unlinked) && compaction_cursor_.compare_exchange_strong(shard, shard->next()) &&
                       shard->next() == nullptr;
    finish(lock, unlinked);
    if (!ended) continue;
    commons_.heap.end_draining();
    flush();
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a later write goes on from here.
}

bool Table::flush() {
  const bool emptied = reclaimer_.flush();
  commons_.heap.empty_caches();
  return emptied;
}

void Table::tidy_by(Instant moment) {
  if (moment >= forever || clock_.is_custom() || (tidy_due_.load() <= moment && worker_.started())) return;
  tidy_due_ = moment;
  wake_worker(rest_until(moment, clock_.now()));
}

// Without a thread, writes do the tidying.
void Table::wake_worker(Millis delay) {
  if (!clock_.is_custom()) worker_.wake(delay);
}

std::optional<Millis> Table::tidy() {
  commons_.heap.prepare_huge_page();
  // Reset first: a write from here on either sees that and wakes the worker, or has its deadline seen below.
  tidy_due_ = forever;
  const Instant now = clock_.now();
  expire(now, sweeps_per_tidy);
  const bool flushed = flush();
  compact(most_compaction_steps);
  if (is_expiry_due(now) || compaction_cursor_.load() != nullptr) return 0ms;
  const Instant due = flushed && !is_compaction_due() ? commons_.schedule.earliest() : now;
  if (due >= forever) return std::nullopt;
  tidy_due_ = due;
  return rest_until(due, now);
}

void Table::lock_all() {
  for (Shard* shard = &shards_.first; shard != nullptr; shard = shard->next()) shard->lock();
  reclaimer_.lock();
  commons_.heap.lock();
}

void Table::unlock_all() {
  commons_.heap.unlock();
  reclaimer_.unlock();
  for (Shard* shard = &shards_.first; shard != nullptr;) std::exchange(shard, shard->next())->unlock();
}

// Most pledges lie on the stacks of threads that are gone. The forking thread's own is its parent's to fulfil.
void Table::resume_in_child() {
  for (Shard* shard = &shards_.first; shard != nullptr; shard = shard->next()) shard->drop_pledge();
  unlock_all();
}

}  // namespace cachestore::detail
