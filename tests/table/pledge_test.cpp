#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <string>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

TEST_CASE("a pledge that meets nobody is never redeemed", "[table]") {
  TableRig rig;
  LeasePledge pledge("k");
  REQUIRE(rig.table.pledge(pledge));
  rig.put("other");
  rig.erase("other");
  if (GENERATE(true, false)) {
    CHECK(rig.fulfil(pledge) == Status::done);
    CHECK(rig.peek("k") == "value");
  } else {
    CHECK(rig.table.withdraw(pledge));
    CHECK(rig.stats().entries == 0);
  }
  rig.erase("k");
  CHECK(pledge.redemptions == 0);
}

TEST_CASE("every change finds a pledge as its pinned node", "[table]") {
  TableRig rig;
  LeasePledge pledge("k");
  REQUIRE(rig.table.pledge(pledge));
  std::optional<std::string> left;
  SECTION("a claim") {
    CHECK(rig.table.put("k", "second", forever, true, Condition::absent, {}) == Status::conflict);
    left = "lease";
  }
  SECTION("another pledge") {
    LeasePledge second("k");
    CHECK_FALSE(rig.table.pledge(second));
    left = "lease";
  }
  SECTION("a reader of leases") {
    rig.table.reveal("k");
    left = "lease";
  }
  SECTION("a write") {
    CHECK(rig.put("k", "newer") == Status::done);
    left = "newer";
  }
  SECTION("an erase") { CHECK(rig.erase("k") == Status::done); }
  SECTION("a sweep") { CHECK(rig.table.erase_if(nullptr) == 1); }

  CHECK(pledge.redemptions == 1);
  CHECK(rig.fulfil(pledge) == Status::conflict);
  CHECK_FALSE(rig.table.withdraw(pledge));
  CHECK(rig.peek("k") == left);
}

TEST_CASE("a key with a node cannot be pledged", "[table]") {
  TableRig rig;
  rig.put("k");
  LeasePledge pledge("k");
  CHECK_FALSE(rig.table.pledge(pledge));
  CHECK(rig.fulfil(pledge) == Status::conflict);
}

TEST_CASE("a pledge follows its key through splits", "[table]") {
  const int round = GENERATE(range(0, 8));
  TableRig rig;
  LeasePledge pledge("k");
  REQUIRE(rig.table.pledge(pledge));
  for (std::size_t number = 0; number < 10'000; ++number) rig.put(key_of(number));
  if (round % 2 == 0) {
    CHECK(rig.erase("k") == Status::done);
    CHECK(rig.fulfil(pledge) == Status::conflict);
  } else {
    CHECK(rig.fulfil(pledge) == Status::done);
  }
}

TEST_CASE("any number of keys can be pledged at once", "[table]") {
  TableRig rig({.max_entries = 10});
  std::deque<std::string> keys;
  std::deque<LeasePledge> pledges;
  for (std::size_t number = 0; number < 5000; ++number) {
    REQUIRE(rig.table.pledge(pledges.emplace_back(keys.emplace_back(key_of(number)))));
  }
  CHECK(rig.table.erase_if(nullptr) == keys.size());
}

TEST_CASE("a forked child forgets its parent's pledges", "[table]") {
  TableRig rig;
  LeasePledge pledge("k");
  REQUIRE(rig.table.pledge(pledge));
  const pid_t child = fork();
  if (child == 0) _exit(rig.erase("k") == Status::absent && pledge.redemptions == 0 ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(rig.fulfil(pledge) == Status::done);
}

TEST_CASE("of threads that race to pledge a key, one fills it", "[table]") {
  constexpr std::size_t keys = 20'000;
  TableRig rig;
  std::atomic<std::size_t> misses = 0;
  run_threads(4, [&](std::size_t) {
    for (std::size_t number = 0; number < keys; ++number) misses += rig.fill(key_of(number)) ? 1 : 0;
  });
  CHECK(misses == keys);
  std::size_t filled = 0;
  for (std::size_t number = 0; number < keys; ++number) filled += rig.peek(key_of(number)) == "value" ? 1 : 0;
  CHECK(filled == keys);
}

}  // namespace
}  // namespace cachestore::detail
