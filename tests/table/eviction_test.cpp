#include <cmath>
#include <list>
#include <random>
#include <unordered_map>
#include <vector>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

using Keys = std::vector<std::size_t>;

double hit_ratio(TableRig& rig, const Keys& keys) {
  const auto hits = std::ranges::count_if(keys, [&](std::size_t key) { return rig.fetch(key_of(key)); });
  return static_cast<double>(hits) / static_cast<double>(keys.size());
}

double lru_hit_ratio(std::size_t capacity, const Keys& keys) {
  std::list<std::size_t> order;
  std::unordered_map<std::size_t, std::list<std::size_t>::iterator> places;
  double hits = 0;
  for (const std::size_t key : keys) {
    if (places.contains(key)) {
      ++hits;
      order.erase(places[key]);
    } else if (order.size() == capacity) {
      places.erase(order.front());
      order.pop_front();
    }
    places[key] = order.insert(order.end(), key);
  }
  return hits / static_cast<double>(keys.size());
}

Keys loop(std::size_t first, std::size_t count, std::size_t rounds) {
  Keys keys(count * rounds);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = first + (i % count);
  return keys;
}

TEST_CASE("a scan does not flush the keys in use", "[table]") {
  TableRig rig({.max_entries = 500});
  for (std::size_t round = 0; round < 5; ++round) {
    hit_ratio(rig, loop(0, 300, 1));
    hit_ratio(rig, loop(1000 + (round * 100), 100, 1));
  }
  hit_ratio(rig, loop(10'000, 5000, 1));
  CHECK(hit_ratio(rig, loop(0, 300, 1)) > 0.95);
}

TEST_CASE("a loop of twice the capacity hits nearly half the time", "[table]") {
  const std::size_t capacity = GENERATE(300U, 2500U);
  TableRig rig({.max_entries = capacity});
  hit_ratio(rig, loop(0, 2 * capacity, 1));
  CHECK(hit_ratio(rig, loop(0, 2 * capacity, 6)) > 0.44);
}

TEST_CASE("a new working set displaces one that was used often", "[table]") {
  TableRig rig({.max_entries = 500});
  hit_ratio(rig, loop(0, 600, 30));
  hit_ratio(rig, loop(1000, 400, 10));
  CHECK(hit_ratio(rig, loop(1000, 400, 1)) > 0.95);
}

TEST_CASE("the window grows for keys that are used twice and never again", "[table]") {
  TableRig rig({.max_entries = 300});
  Keys keys;
  for (std::size_t i = 0; i < 8000; ++i) keys.insert(keys.end(), {i + 90, i});
  hit_ratio(rig, keys);
  for (std::size_t& key : keys) key += 10'000;
  CHECK(hit_ratio(rig, keys) > 0.45);
}

TEST_CASE("on skewed keys the table beats LRU, in one shard or several", "[table]") {
  const std::size_t capacity = GENERATE(100U, 3000U);
  std::mt19937_64 random(capacity);
  std::uniform_real_distribution<double> exponent(0, std::log(20.0 * static_cast<double>(capacity)));
  Keys keys(100'000);
  for (std::size_t& key : keys) key = static_cast<std::size_t>(std::exp(exponent(random)));
  TableRig rig({.max_entries = capacity});
  CHECK(hit_ratio(rig, keys) > lru_hit_ratio(capacity, keys) + 0.02);
}

}  // namespace
}  // namespace cachestore::detail
