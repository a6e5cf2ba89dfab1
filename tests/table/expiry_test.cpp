#include <chrono>
#include <future>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

TEST_CASE("expired entries go before live ones", "[table]") {
  const std::size_t limit = GENERATE(10U, 6000U);
  const std::size_t one_in = GENERATE(2U, 1000U);
  TableRig rig({.max_entries = limit});
  std::size_t expiring = 0;
  for (std::size_t i = 0; i < limit; ++i) {
    rig.put(key_of(i), "value", i % one_in == 0 ? 10ms : 11ms);
    if (i % one_in == 0 && rig.fetch(key_of(i))) ++expiring;
  }
  rig.manual->advance(10ms);
  for (std::size_t i = 0; i < expiring; ++i) rig.put(key_of(limit + i));
  CHECK(rig.stats().evictions == 0);
  CHECK(rig.stats().entries == limit);
  rig.put("one more");
  CHECK(rig.stats().evictions == 1);
}

TEST_CASE("a few writes give back the memory of many expired entries and pins", "[table]") {
  TableRig rig;
  for (std::size_t i = 0; i < 5000; ++i) rig.put(key_of(i), "value", Millis(1 + i));
  rig.pin("abandoned", 1s);
  rig.manual->advance(5s);
  for (int i = 0; i < 10; ++i) rig.put("other");
  CHECK(rig.stats().entries == 1);
  CHECK(rig.stats().bytes < 200);
}

TEST_CASE("a replaced entry lives by its new expiry", "[table]") {
  TableRig rig;
  rig.put("longer", "value", 1s);
  rig.put("longer", "value", 1h);
  rig.put("shorter", "value", 1h);
  rig.put("shorter", "value", 1s);
  rig.manual->advance(1s);
  rig.put("other");
  CHECK(rig.peek("longer") == "value");
  CHECK(rig.stats().entries == 2);
}

TEST_CASE("an idle table frees what has expired", "[table]") {
  std::promise<void> freed;
  TableRig rig({}, nullptr);
  rig.put("lasting", "value", 1h);
  rig.put("brief", "value", 200ms);
  rig.attach("brief", std::shared_ptr<const void>(&rig, [&](const void*) { freed.set_value(); }), 1);
  REQUIRE(freed.get_future().wait_for(50s) == std::future_status::ready);
  CHECK(rig.peek("lasting") == "value");
}

}  // namespace
}  // namespace cachestore::detail
