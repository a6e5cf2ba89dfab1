#include "table/eviction.hpp"

namespace cachestore::detail {

using Area = Node::Area;

void Eviction::add(Index index, HashRange /*range*/, Hash hash, Node& node, Node* old) {
  if (old != nullptr) {
    node.marks().area = old->marks().area;
    node.usage().store(old->usage().load(std::memory_order_relaxed), std::memory_order_relaxed);
    remove(*old);
  }
  if (node.marks().area == Area::none && !node.marks().pinned) {
    while (window_.size() > 1 + (main_count_ / 8)) {
      if (Node* const oldest = pop_window(index).at.node) promote(*oldest);
    }
    window_.push(hash);
    node.marks().area = Area::window;
  } else if (!node.marks().pinned) {
    clock_.record_access(node);
  }
  adopt(node);
}

void Eviction::adopt(Node& node) {
  if (node.marks().pinned) return;
  ++(node.marks().area == Area::window ? window_count_ : main_count_);
}

void Eviction::remove(Node& node) {
  if (node.marks().pinned) return;
  --(node.marks().area == Area::window ? window_count_ : main_count_);
}

void Eviction::promote(Node& node) {
  remove(node);
  node.marks().area = Area::main;
  adopt(node);
}

Eviction::Victim Eviction::pop_window(Index index) {
  const Hash hash = window_.pop();
  const auto at =
      index.search(hash, [&](Node& node) { return node.marks().area == Area::window && hasher_(node.key()) == hash; });
  return {.at = at, .hash = hash};
}

Eviction::Victim Eviction::sample_main(Index index, const Node* spared) {
  Index::Position worst;
  for (std::size_t left = 2 * index.bucket_count(); left != 0 && worst.node == nullptr; --left) {
    hand_ = static_cast<std::uint32_t>(index.after(hand_));
    index.for_each_in(hand_, [&](Index::Position at) {
      if (at.node == spared || at.node->marks().pinned || at.node->marks().area != Area::main) return;
      if (at.node->usage().exchange(0, std::memory_order_relaxed) == 0) worst = at;
    });
  }
  if (worst.node == nullptr) return {};
  return {.at = worst, .hash = hasher_(worst.node->key())};
}

Eviction::Victim Eviction::choose(Index index, const Node* spared) {
  while (window_count_ > main_count_ / 10) {
    const Victim oldest = pop_window(index);
    Node* const node = oldest.at.node;
    if (node == nullptr) continue;
    if (node != spared && !node->marks().pinned && node->usage().load(std::memory_order_relaxed) == 0) return oldest;
    promote(*node);
  }
  return sample_main(index, spared);
}

void Eviction::split(HashRange range, Eviction& other) {
  for (std::size_t left = window_.size(); left != 0; --left) {
    const Hash hash = window_.pop();
    (range.contains(hash) ? other : *this).window_.push(hash);
  }
}

}  // namespace cachestore::detail
