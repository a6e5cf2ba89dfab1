#include "table/heap.hpp"

#include <algorithm>
#include <cstdint>
#include <random>
#include <set>
#include <span>
#include <vector>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

/// How much memory the nodes of every `step`th key keep from going back to the system, to the nearest 256 KB.
std::size_t spread(const TableRig& rig, std::size_t count, std::size_t step) {
  constexpr std::size_t stretch = 256 << 10;
  const ReadGuard guard;
  std::set<std::uintptr_t> stretches;
  for (std::size_t i = 0; i < count; i += step) {
    stretches.insert(reinterpret_cast<std::uintptr_t>(rig.table.find(key_of(i))) / stretch);
  }
  return stretches.size() * stretch;
}

TEST_CASE("blocks of the heap never overlap, whatever their sizes", "[table]") {
  table_parts::Heap heap(1 << 20);
  std::mt19937_64 random(1);
  std::vector<std::span<char>> lent(500);
  const auto give_back = [&](std::size_t place) {
    const std::span<char> block = lent[place];
    if (block.empty()) return;
    if (std::string_view(block.data(), block.size()) != std::string(block.size(), static_cast<char>(place))) {
      FAIL("block " << place << " was overwritten");
    }
    heap.free(block.data());
  };
  for (int step = 0; step < 30'000; ++step) {
    const std::size_t place = random() % lent.size();
    give_back(place);
    const std::size_t size = 24 + (random() % (std::size_t{2} << (random() % 16)));
    lent[place] = {static_cast<char*>(heap.allocate(size)), size};
    std::fill_n(lent[place].data(), size, static_cast<char>(place));
    if (step % 1000 == 0) heap.start_draining();
  }
  for (std::size_t place = 0; place < lent.size(); ++place) give_back(place);
  heap.empty_caches();
  CHECK_FALSE(heap.is_fragmented());
}

TEST_CASE("a large heap asks once for a huge page, and then uses it", "[table]") {
  table_parts::Heap heap(std::size_t{1} << 30);
  constexpr std::size_t size = 200'000;
  std::vector<void*> lent;
  while (lent.size() < 1000 && !heap.take_huge_page_request()) lent.push_back(heap.allocate(size));
  CHECK(lent.size() > 200);
  lent.push_back(heap.allocate(size));
  CHECK_FALSE(heap.take_huge_page_request());
  heap.prepare_huge_page();
  const std::size_t before = lent.size();
  while (lent.size() < 1000 && !heap.take_huge_page_request()) lent.push_back(heap.allocate(size));
  CHECK(lent.size() - before <= 10);
  for (void* memory : lent) heap.free(memory);
}

TEST_CASE("scattered survivors are moved together, and keep their objects, pins and expiry", "[table]") {
  constexpr std::size_t count = 16'000;
  constexpr std::size_t step = 20;
  TableRig rig({.size = 16'000'000});
  const auto object = std::make_shared<int>();
  const std::string padding(600, '.');
  for (std::size_t i = 0; i < count; ++i) {
    rig.table.put(key_of(i), key_of(i) + padding, rig.clock.now() + Millis(i % step == 0 ? 2 : 1), i % 3 == 0,
                  Condition::none, {});
    if (i % step == 0) rig.attach(key_of(i), object, 1);
  }
  REQUIRE(spread(rig, count, step) > 9'000'000);

  rig.manual->advance(Millis(1));
  for (int i = 0; i < 300; ++i) rig.put("other");
  CHECK(spread(rig, count, step) < 3'000'000);
  for (std::size_t i = 0; i < count; i += step) {
    REQUIRE(rig.peek(key_of(i)) == key_of(i) + padding);
    const ReadGuard guard;
    REQUIRE(*rig.table.find(key_of(i))->object(&rig) == object);
  }

  rig.manual->advance(Millis(1));
  CHECK(rig.table.erase_if(nullptr) == 1);
  CHECK(rig.stats().bytes == 0);
  CHECK(object.use_count() == 1);
}

TEST_CASE("nodes are left alone when moving them would free nothing", "[table]") {
  // Eight of these fill a region of 1 MB, and leave a hole too small for a ninth.
  const std::string bytes(117'000, '.');
  TableRig rig({.size = 64 << 20});
  constexpr std::size_t count = 570;
  for (std::size_t i = 0; i < count; ++i) rig.put(key_of(i), bytes);
  const auto addresses = [&] {
    const ReadGuard guard;
    std::vector<const Node*> nodes(count);
    for (std::size_t i = 0; i < count; ++i) nodes[i] = rig.table.find(key_of(i));
    return nodes;
  };
  for (int i = 0; i < 100; ++i) rig.put("other");
  const auto before = addresses();
  for (int i = 0; i < 100; ++i) rig.put("other");
  CHECK(addresses() == before);
}

}  // namespace
}  // namespace cachestore::detail
