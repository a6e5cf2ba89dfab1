#include "table/reclamation.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <mutex>
#include <thread>

#include "table/prefetch.hpp"

namespace cachestore::detail::table_parts {
namespace {

constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

bool is_any_reader_before(std::uint64_t epoch) {
  for (const ThreadSlot* slot = ThreadSlot::first(); slot != nullptr; slot = slot->next) {
    const std::uint64_t announced = slot->epoch;
    if (announced != 0 && announced < epoch) return true;
  }
  return false;
}

// Sealing reads every thread's slot, so a batch grows with their number.
std::size_t batch_count() { return 64 + (4 * ThreadSlot::count()); }

}  // namespace

void give_way(unsigned stalls) {
  if (stalls <= 2) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Garbage::free(Heap& heap) const {
  if (is_node) {
    Node::Deleter{&heap}(static_cast<Node*>(memory));
  } else {
    heap.free(memory);
  }
}

void Reclaimer::Stripe::advance() {
  if (sealed != 0 && is_any_reader_before(sealed_epoch)) return;
  safe += sealed;
  stalls = 0;
  sealed = static_cast<std::uint32_t>(queue.size()) - safe;
  if (sealed != 0) sealed_epoch = ++current_epoch.number;
}

void Reclaimer::Stripe::take_safe(std::size_t most, Unlinked& taken) {
  for (; safe != 0 && most != 0 && !taken.is_full(); --safe, --most) {
    const Garbage garbage = queue.pop();
    bytes -= garbage.size;
    taken.add(garbage);
  }
  // The next block will be freed and then filled by the next writes, and readers may still have it cached.
  if (safe != 0) prefetch_to_write(queue[0].memory, std::min<std::size_t>(queue[0].size, 4 * cache_line));
}

Reclaimer::Reclaimer(Heap& heap, std::size_t table_size)
    : heap_(heap),
      batch_bytes_(std::clamp<std::size_t>(table_size / 1024, std::size_t{32} << 10, std::size_t{128} << 10)) {}

Reclaimer::~Reclaimer() {
  for (Stripe& stripe : stripes_) {
    while (!stripe.queue.empty()) stripe.queue.pop().free(heap_);
  }
}

void Reclaimer::free_all(const Unlinked& taken) {
  for (const Garbage& garbage : taken.items()) garbage.free(heap_);
}

bool Reclaimer::retire(const Unlinked& unlinked) {
  if (unlinked.items().empty()) return true;
  Stripe& stripe = stripes_[ThreadSlot::mine().index % stripes_.size()];
  Unlinked taken;
  std::unique_lock lock(stripe.lock);
  for (const Garbage& garbage : unlinked.items()) {
    stripe.queue.push(garbage);
    stripe.bytes += garbage.size;
  }
  if (stripe.bytes <= batch_bytes_) {
    // Freeing at the pace of allocation keeps the blocks in the heap's cache.
    if (stripe.safe == 0 && stripe.queue.size() - stripe.sealed >= batch_count()) stripe.advance();
    stripe.take_safe(unlinked.items().size() + (stripe.safe > batch_count() ? 1 : 0), taken);
    lock.unlock();
    free_all(taken);
    return true;
  }
  stripe.advance();
  stripe.advance();
  stripe.take_safe(all, taken);
  const bool keeping_up = stripe.bytes <= batch_bytes_;
  const bool blocked = !keeping_up && taken.items().empty() && may_give_way(stripe.stalls + 1U);
  const unsigned stalls = blocked ? ++stripe.stalls : 0;
  lock.unlock();
  free_all(taken);
  if (stalls != 0) give_way(stalls);
  return keeping_up;
}

bool Reclaimer::flush() {
  bool emptied = true;
  for (Stripe& stripe : stripes_) {
    std::unique_lock lock(stripe.lock);
    stripe.advance();
    stripe.advance();
    // Counted now, so that busy writers cannot keep this call going.
    for (std::size_t left = stripe.safe; left != 0 && stripe.safe != 0;) {
      Unlinked taken;
      stripe.take_safe(left, taken);
      left -= taken.items().size();
      lock.unlock();
      free_all(taken);
      lock.lock();
    }
    emptied = emptied && stripe.queue.empty();
  }
  return emptied;
}

void Reclaimer::lock() {
  for (Stripe& stripe : stripes_) stripe.lock.lock();
}

void Reclaimer::unlock() {
  for (Stripe& stripe : stripes_) stripe.lock.unlock();
}

}  // namespace cachestore::detail::table_parts
