// Promise 1: a key is loaded once, however many ask; and nobody waits without bound.

#include <thread>

#include "fixture.hpp"

namespace cachestore::contract {
namespace {

/// With these, a wait that should not happen fails its test, and one that should is never cut short.
const Options patient{.lock_ttl = patience, .wait_timeout = patience};

}  // namespace

TEST_CASE("100 callers of a cold key cause one load", "[one load]") {
  BothWays t(patient);
  const bool raw = GENERATE(false, true);
  std::atomic<int> arrived = 0;
  std::atomic<int> loads = 0;
  std::atomic<int> served = 0;
  in_parallel(100, [&](int thread) {
    ++arrived;
    const std::string value = t.fetch(thread % 2 == 0 ? t.a : t.b, "k", {.raw = raw}, [&](Fill&) {
      ++loads;
      eventually([&] { return arrived == 100; });
      return "v";
    });
    if (value == "v") ++served;
  });
  CHECK(loads == 1);
  CHECK(served == 100);
}

TEST_CASE("100 callers of an expired key cause one load, and 99 get the old value at once", "[one load]") {
  BothWays t(patient);
  t.a.write("k", "old", 60s);
  t.advance(60s);
  std::atomic<int> loads = 0;
  std::atomic<int> got_old = 0;
  in_parallel(100, [&](int thread) {
    const std::string value = t.fetch(thread % 2 == 0 ? t.a : t.b, "k", {.race_condition_ttl = 10s}, [&](Fill&) {
      ++loads;
      eventually([&] { return got_old == 99; });
      return "new";
    });
    if (value == "old") ++got_old;
  });
  CHECK(loads == 1);
  CHECK(got_old == 99);
  CHECK(t.both_read("k", "new"));
}

TEST_CASE("callers that arrive just as a load ends cause no other", "[one load]") {
  BothWays t(patient);
  constexpr int keys = 40;
  std::atomic<int> loads = 0;
  in_parallel(6, [&](int thread) {
    for (int i = 0; i < keys; ++i) {
      t.fetch(thread % 2 == 0 ? t.a : t.b, key("k", i), {.tags = {key("tag", i)}}, [&](Fill&) {
        ++loads;
        return "v";
      });
    }
  });
  CHECK(loads == keys);
}

TEST_CASE("with nothing to serve, a caller waits for the load and gets its value", "[one load]") {
  BothWays t(patient);
  if (GENERATE(false, true)) t.a.write("k", "expired", 60s);
  t.advance(60s);
  HeldLoad load(t, t.a, "k", {}, gives("new"));
  auto near = fetch_later(t, t.a, "k", {}, fails);
  auto far = fetch_later(t, t.b, "k", {}, fails);
  CHECK(still_waits(far));
  CHECK_FALSE(t.read(t.b, "k"));
  CHECK_FALSE(t.b.exists("k"));
  CHECK(t.fetch(t.a, "unrelated", {}, gives("v")) == "v");
  CHECK(load.finish() == "new");
  CHECK(near.get() == "new");
  CHECK(far.get() == "new");
}

TEST_CASE("a waiter takes no value of another version or type", "[one load]") {
  Fixture t(patient);
  HeldLoad load(t, t.a, "k", {.version = "1"}, gives("one"));
  auto versioned = fetch_later(t, t.a, "k", {.version = "2"}, gives("two"));
  auto typed = std::async(std::launch::async, [&] { return t.a.fetch("k", {.version = "1"}, [] { return 3; }); });
  still_waits(typed);
  CHECK(load.finish() == "one");
  CHECK(versioned.get() == "two");
  CHECK(typed.get() == 3);
}

TEST_CASE("those who wait in the process share the block's exception", "[one load]") {
  BothWays t(patient);
  std::atomic<int> loads = 0;
  std::atomic<int> exceptions = 0;
  // Nothing shows that a caller has begun to wait, so a slow machine gets further tries with more time.
  for (Millis grace = 20ms; loads != 1 && grace < patience; grace *= 5) {
    loads = exceptions = 0;
    std::atomic<int> arrived = 0;
    in_parallel(50, [&](int) {
      ++arrived;
      try {
        t.fetch(t.a, "k", {}, [&](Fill& fill) {
          if (++loads == 1 && eventually([&] { return arrived == 50; })) std::this_thread::sleep_for(grace);
          return fails(fill);
        });
      } catch (const SourceDown&) {
        ++exceptions;
      }
    });
  }
  CHECK(loads == 1);
  CHECK(exceptions == 50);
  CHECK(t.fetch(t.a, "k", {}, gives("v")) == "v");
}

TEST_CASE("a waiter uses its own stale_if_error when the load fails", "[one load]") {
  BothWays t(patient);
  t.a.write("k", "old", 60s);
  t.advance(60s);
  HeldLoad load(t, t.a, "k", {}, fails);
  auto waiter = fetch_later(t, t.a, "k", {.stale_if_error = 10s}, fails);
  CHECK(still_waits(waiter));
  // The exception is freed after the waiter ends, since ThreadSanitizer cannot see the runtime count its owners.
  auto holder = std::async(std::launch::async, [&] { return load.finish(); });
  CHECK(waiter.get() == "old");
  CHECK_THROWS_AS(holder.get(), SourceDown);
}

TEST_CASE("a load that stores nothing frees its waiters at once", "[one load]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  if (!t.can.shared) return;
  const bool throws = GENERATE(false, true);
  HeldLoad load(t, t.a, "k", {}, [&](Fill& fill) {
    fill.skip();
    return throws ? fails(fill) : "skipped";
  });
  auto waiter = fetch_later(t, t.b, "k", {}, gives("own"));
  CHECK(still_waits(waiter));
  if (throws) {
    CHECK_THROWS_AS(load.finish(), SourceDown);
  } else {
    CHECK(load.finish() == "skipped");
  }
  CHECK(waiter.get() == "own");
}

TEST_CASE("a waiter is not starved by a run of loads that store nothing", "[one load]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  std::future<std::string> waiter;
  int loads = 0;
  const auto skips = [&](Fill& fill) {
    ++loads;
    if (!waiter.valid()) waiter = fetch_later(t, t.a, "k", {}, gives("own"));
    still_waits(waiter);
    fill.skip();
    return "skipped";
  };
  // The next load begins before the waiter has woken from the last.
  do t.fetch(t.a, "k", {}, skips);
  while (waiter.wait_for(0s) != std::future_status::ready && loads < 100);
  CHECK(loads < 100);
}

TEST_CASE("after the holder's lock_ttl one waiter loads too, and the first to finish fills the key", "[one load]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  CacheStore& other = GENERATE(false, true) ? t.a : t.b;
  HeldLoad slow(t, t.a, "k", {.lock_ttl = 1min}, gives("slow"));
  SECTION("the waiter") {
    auto waiter = fetch_later(t, other, "k", {}, gives("quick"));
    t.advance(1min - 1ms);
    CHECK(still_waits(waiter));
    t.advance(1ms);
    CHECK(waiter.get() == "quick");
    CHECK(slow.finish() == "slow");
    CHECK(t.both_read("k", "quick"));
  }
  SECTION("the holder, though it took three times its lease") {
    t.advance(1min);
    HeldLoad second(t, other, "k", {.lock_ttl = 30s}, gives("second"));
    t.advance(30s);
    HeldLoad third(t, other, "k", {}, gives("third"));
    t.advance(90s);
    CHECK(slow.finish() == "slow");
    CHECK(t.both_read("k", "slow"));
    CHECK(second.finish() == "second");
    CHECK(third.finish() == "third");
  }
  SECTION("the waiter, though the holder failed meanwhile") {
    HeldLoad failing(t, t.a, "other", {.lock_ttl = 1min}, fails);
    t.advance(1min);
    HeldLoad second(t, other, "other", {}, gives("second"));
    CHECK_THROWS_AS(failing.finish(), SourceDown);
    CHECK(t.b.inspect("other").value().loading);
    CHECK(second.finish() == "second");
    CHECK(t.both_read("other", "second"));
  }
}

TEST_CASE("only one of many waiters takes over from a slow holder", "[one load]") {
  BothWays t(patient);
  HeldLoad slow(t, t.a, "k", {.lock_ttl = 1min}, gives("slow"));
  t.advance(1min);
  std::atomic<int> loads = 0;
  in_parallel(20, [&](int thread) {
    t.fetch(thread % 2 == 0 ? t.a : t.b, "k", {}, [&](Fill&) { return std::to_string(++loads); });
  });
  CHECK(loads == 1);
}

TEST_CASE("waits end on the monotonic clock, though the store's stands still", "[one load]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  CacheStore& other = GENERATE(false, true) ? t.a : t.b;
  SECTION("after wait_timeout") {
    HeldLoad load(t, t.a, "k", {}, gives("slow"));
    CHECK(t.fetch(other, "k", {.wait_timeout = 10ms}, gives("own")) == "own");
    CHECK(load.finish() == "slow");
  }
  SECTION("after lock_ttl") {
    HeldLoad load(t, t.a, "k", {.lock_ttl = 10ms}, gives("slow"));
    CHECK(t.fetch(other, "k", {}, gives("own")) == "own");
    CHECK(load.finish() == "slow");
  }
  CHECK(t.b.exists("k"));
}

TEST_CASE("a wait ends when the store's clock passes wait_timeout", "[one load]") {
  BothWays t;
  HeldLoad load(t, t.a, "k", {.lock_ttl = never}, gives("slow"));
  auto waiter = fetch_later(t, t.b, "k", {.wait_timeout = 1h}, gives("own"));
  CHECK(eventually([&] {
    t.advance(1h);
    return !still_waits(waiter);
  }));
  CHECK(waiter.get() == "own");
}

TEST_CASE("a block may fetch other keys, and its own", "[one load]") {
  BothWays t({.lock_ttl = 1h, .wait_timeout = 1h});
  const std::string value = t.fetch(t.a, "page", {}, [&](Fill&) {
    return t.fetch(t.a, "header", {}, gives("head ")) + t.fetch(t.a, "page", {}, gives("inner"));
  });
  CHECK(value == "head inner");
  CHECK(t.both_read("header", "head "));
  CHECK(t.both_read("page", "head inner"));
}

TEST_CASE("blocks that fetch each other's keys both end", "[one load]") {
  BothWays t({.lock_ttl = 20ms});
  CacheStore& other = GENERATE(false, true) ? t.a : t.b;
  HeldLoad x(t, t.a, "x", {}, [&](Fill&) { return "x:" + t.fetch(t.a, "y", {}, gives("y")); });
  HeldLoad y(t, other, "y", {}, [&](Fill&) { return "y:" + t.fetch(other, "x", {}, gives("x")); });
  auto first = std::async(std::launch::async, [&] { return x.finish(); });
  CHECK(y.finish().starts_with("y:x"));
  CHECK(first.get().starts_with("x:y"));
}

}  // namespace cachestore::contract
