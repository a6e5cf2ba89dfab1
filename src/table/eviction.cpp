#include "table/eviction.hpp"

#include <algorithm>

namespace cachestore::detail::table_parts {
namespace {

using Area = Node::Area;

constexpr std::size_t sample_size = 12;
constexpr float least_window_share = 0.01F;
constexpr float most_window_share = 0.95F;
constexpr float most_use_worth = 2;

// A shard that has taken this many keys without evicting one is growing, not full.
constexpr std::uint8_t arrivals_of_growth = 4;

}  // namespace

std::uint32_t Eviction::window_target() const {
  return std::max(static_cast<std::uint32_t>(window_share_ * static_cast<float>(total())), 1U);
}

float Eviction::coldness(Usage usage, unsigned now) const {
  return static_cast<float>(usage.age(now) + 1) / (1 + (use_worth_ * static_cast<float>(usage.uses)));
}

void Eviction::add(Index index, HashRange range, Hash hash, Node& node, Node* old) {
  if (old != nullptr && old->marks().area != Area::none) {
    node.marks().area = old->marks().area;
    Usage::of(*old).store_in(node);
    clock_.record_access(node);
    remove(*old);
  } else if (node.marks().pinned) {
    expect(index, hash);
  } else {
    admit(index, range, hash, node);
  }
  adopt(node);
}

void Eviction::expect(Index index, Hash hash) const {
  history_.prefetch(hash);
  if (window_.empty()) return;
  history_.prefetch(window_[0]);
  index.prefetch_candidate(window_[0]);
}

void Eviction::admit(Index index, HashRange range, Hash hash, Node& node) {
  if (++arrivals_ >= total() / UsageClock::ticks_per_turnover) {
    arrivals_ = 0;
    clock_.advance(range.depth);
  }
  // While there is room, or the queue is mostly keys that have gone, no eviction keeps the window short.
  const bool growing = arrivals_since_eviction_ == arrivals_of_growth;
  if (!growing) ++arrivals_since_eviction_;
  for (int i = 0; i < 2 && window_.size() >= (growing ? window_target() : (2 * window_count_) + 8); ++i) {
    if (Node* const oldest = pop_window(index).at.node) promote(*oldest);
  }

  const unsigned now = clock_.now();
  Usage usage{.last_tick = now};
  bool warm = false;
  if (const auto memory = history_.recall(hash, now)) {
    warm = is_warm(index, memory->usage, now);
    adapt(*memory, warm);
    usage.uses = memory->usage.with_one_more_use();
  }
  if (!warm) window_.push(hash);
  node.marks().area = warm ? Area::main : Area::window;
  usage.store_in(node);
}

bool Eviction::is_warm(Index index, Usage usage, unsigned now) {
  if (main_count_ == 0) return true;
  if (trust_ == 0) {
    sample_main(index, nullptr);
  } else {
    --trust_;
  }
  return coldness(usage, now) < victim_coldness_;
}

void Eviction::adapt(const History::Memory& memory, bool warm) {
  constexpr float keys_per_return = 2;
  constexpr float learning_rate = 0.03F;
  const float step = keys_per_return / static_cast<float>(std::max(total(), 64U));
  const auto distance = static_cast<float>(memory.distance);
  if (memory.distance <= 1) {
    window_share_ += memory.from_main ? -step : step;
    if (memory.from_main) {
      const float surprise = (static_cast<float>(memory.usage.uses) - victim_uses_) / (1 + victim_uses_);
      use_worth_ = std::clamp(use_worth_ + (learning_rate * surprise * (use_worth_ + 0.1F)), 0.0F, most_use_worth);
    }
  } else if (warm && !memory.from_main && distance < (1 - window_share_) * History::steps_per_turnover) {
    // A faint pull from afar, or the window would never find keys that all return after the same long gap.
    window_share_ += step / (4 * distance);
  }
  window_share_ = std::clamp(window_share_, least_window_share, most_window_share);
}

void Eviction::promote(Node& node) {
  remove(node);
  node.marks().area = Area::main;
  adopt(node);
}

Eviction::Victim Eviction::pop_window(Index index) {
  const Hash hash = window_.pop();
  if (!window_.empty()) index.prefetch(window_[0]);
  const auto is_queued = [&](Node& node) { return node.marks().area == Area::window && hasher_(node.key()) == hash; };
  return {.at = index.search(hash, is_queued), .hash = hash};
}

Eviction::Victim Eviction::choose_in_window(Index index, const Node* spared, std::uint32_t keep) {
  while (window_count_ > keep) {
    const Victim oldest = pop_window(index);
    Node* const node = oldest.at.node;
    if (node == nullptr) continue;
    if (node != spared && !node->marks().pinned && !Usage::of(*node).was_hit) return oldest;
    promote(*node);
  }
  return {};
}

Index::Position Eviction::sample_main(Index index, const Node* spared) {
  // The hand goes round the index, whose order is as good as random, and so looks at every node in turn.
  constexpr std::size_t patience = 32;
  const unsigned now = clock_.now();
  Index::Position coldest;
  float most = 0;
  std::size_t seen = 0;
  for (std::size_t buckets = 0; buckets < index.bucket_count() && seen < (buckets < patience ? sample_size : 1);
       ++buckets) {
    hand_ = static_cast<std::uint16_t>(index.after(hand_));
    index.prefetch_nodes(index.after(index.after(hand_)));
    index.for_each_in(hand_, [&](Index::Position at) {
      if (at.node == spared || at.node->marks().pinned || at.node->marks().area != Area::main) return;
      ++seen;
      if (const float cold = coldness(Usage::of(*at.node), now); cold > most) {
        most = cold;
        coldest = at;
      }
    });
  }
  victim_coldness_ += (most - victim_coldness_) / 8;
  trust_ = 8;
  return coldest;
}

Eviction::Victim Eviction::choose_in_main(Index index, const Node* spared) {
  if (main_count_ == 0) return {};
  const Index::Position at = sample_main(index, spared);
  if (at.node == nullptr) return {};
  victim_uses_ += (static_cast<float>(Usage::of(*at.node).uses) - victim_uses_) / 32;
  return {.at = at, .hash = hasher_(at.node->key())};
}

Eviction::Victim Eviction::choose(Index index, const Node* spared) {
  Victim victim = choose_in_window(index, spared, window_target());
  if (victim.at.node == nullptr) victim = choose_in_main(index, spared);
  if (victim.at.node == nullptr) victim = choose_in_window(index, spared, 0);
  if (victim.at.node == nullptr) victim = choose_in_main(index, spared);
  if (Node* const node = victim.at.node) {
    history_.remember(victim.hash, Usage::of(*node), node->marks().area == Area::main, clock_.now(), total());
    arrivals_since_eviction_ = 0;
  }
  return victim;
}

void Eviction::split(HashRange range, Eviction& other) {
  other.window_share_ = window_share_;
  other.use_worth_ = use_worth_;
  history_ = History();
  for (std::size_t left = window_.size(); left != 0; --left) {
    const Hash hash = window_.pop();
    (range.contains(hash) ? other : *this).window_.push(hash);
  }
}

}  // namespace cachestore::detail::table_parts
