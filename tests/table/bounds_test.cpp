#include <random>
#include <string>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

TEST_CASE("a table holds exactly max_entries, and what was just written", "[table]") {
  const std::size_t limit = GENERATE(1U, 2U, 7U, 1000U, 5000U);
  TableRig rig({.max_entries = limit});
  const std::size_t count = (3 * limit) + 100;
  for (std::size_t i = 0; i < count; ++i) {
    rig.fetch(key_of(i));
    if (i % 3 == 0) rig.fetch(key_of(i));
    if (!rig.peek(key_of(i)) || rig.stats().entries != std::min(i + 1, limit)) FAIL("wrong after " << i);
  }
  CHECK(rig.stats().evictions == count - limit);
}

TEST_CASE("a table keeps within its size under writes, erases and pins of mixed sizes", "[table]") {
  const std::size_t size = GENERATE(300U, 20'000U, 2'000'000U);
  TableRig rig({.size = size});
  std::mt19937_64 random(size);
  for (int step = 0; step < 30'000; ++step) {
    const std::string key = key_of(random() % 20'000);
    const std::string bytes(random() % (random() % 2000 == 0 ? size / 2 : 150), 'x');
    if (random() % 4 == 0) rig.pin(key);
    if (random() % 8 == 0) {
      rig.erase(key);
    } else if (rig.put(key, bytes) != Status::done || rig.peek(key) != bytes) {
      FAIL("not read back at step " << step);
    }
    if (rig.stats().bytes > size) FAIL("too large at step " << step);
  }
  CHECK(rig.stats().evictions > 0);
}

TEST_CASE("the largest value displaces all else, and one that cannot fit changes nothing", "[table]") {
  constexpr std::size_t size = 1'000'000;
  TableRig rig({.size = size});
  for (std::size_t i = 0; i < 20'000; ++i) rig.put(key_of(i));
  const Stats before = rig.stats();
  CHECK(before.bytes > size * 98 / 100);
  CHECK(rig.put("large", std::string(size, 'x')) == Status::refused);
  CHECK(rig.stats().entries == before.entries);
  REQUIRE(rig.table.max_value_size() > size * 99 / 100);
  CHECK(rig.put("large", std::string(rig.table.max_value_size(), 'x')) == Status::done);
  CHECK(rig.peek("large").has_value());
  CHECK(rig.stats().bytes <= size);
}

TEST_CASE("a table too small for anything refuses it", "[table]") {
  TableRig rig({.size = 1});
  CHECK(rig.table.max_value_size() == 0);
  CHECK(rig.put("k", "") == Status::refused);
}

TEST_CASE("pinned nodes are not evicted, and the bounds hold once they are replaced", "[table]") {
  TableRig rig({.max_entries = 100});
  constexpr std::size_t pins = 5000;
  for (std::size_t i = 0; i < 100; ++i) rig.put(key_of(i));
  for (std::size_t i = 0; i < pins; ++i) rig.pin(key_of(i));
  for (std::size_t i = 0; i < 3000; ++i) rig.put(key_of(pins + i));
  for (std::size_t i = 0; i < pins; ++i) {
    REQUIRE(rig.table.put(key_of(i), "value", forever, false, Condition::equals, "lease") == Status::done);
  }
  CHECK(rig.stats().entries == 100);
}

TEST_CASE("attached objects count towards the size", "[table]") {
  constexpr std::size_t size = 100'000;
  TableRig rig({.size = size});
  for (std::size_t i = 0; i < 500; ++i) rig.put(key_of(i));
  for (std::size_t i = 0; i < 500; ++i) {
    rig.attach(key_of(i), std::make_shared<int>(), 10'000);
    REQUIRE(rig.stats().bytes <= size);
  }
  CHECK(rig.stats().evictions > 0);

  const auto too_large = std::make_shared<int>();
  rig.put("key");
  rig.attach("key", too_large, size);
  CHECK(too_large.use_count() == 1);
  CHECK(rig.peek("key") == "value");
}

}  // namespace
}  // namespace cachestore::detail
