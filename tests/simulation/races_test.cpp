// Orders of events that few seeds reach, each played by hand.

#include <cachestore/cachestore.hpp>

#include <functional>
#include <future>
#include <utility>

#include "entry/entry.hpp"
#include "layers/replay.hpp"
#include "support/catch.hpp"
#include "support/open_backend.hpp"

namespace cachestore {
namespace {

using namespace std::chrono_literals;

struct Pair {
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::shared_ptr<test::OpenBackend> server = std::make_shared<test::OpenBackend>(clock);
  BackendStore plain{"server", server, {.name_space = "n"}, {.clock = clock}};
  BackendStore tiered{"server", server, {.name_space = "n", .local = 1 << 20}, {.clock = clock}};

  [[nodiscard]] std::string lease(std::uint64_t token) const {
    const Instant until = std::chrono::floor<Millis>(clock->now()) + 1h;
    return serialize({.lease = detail::Lease{token, until, 1h, token}}, detail::Checksum::use);
  }
};

constexpr std::string_view raw_lease = "n:k:lease\xFF";

std::string never_loaded() { throw std::logic_error("the key was loaded again"); }

}  // namespace

TEST_CASE_METHOD(Pair, "a change that finds nothing on the server still drops the store's own copies") {
  const auto change = GENERATE(
      as<std::function<Outcome(CacheStore&)>>(), [](CacheStore& store) { return store.expire("k"); },
      [](CacheStore& store) { return store.touch("k", 0s); },
      [](CacheStore& store) { return store.update<std::string>("k", [](std::string text) { return text; }); });
  CacheStore& store = GENERATE(false, true) ? tiered : plain;
  const auto scope = store.with_local_cache();
  store.write("k", "old");
  REQUIRE(store.read("k") == "old");
  server->evict("n:k");

  CHECK_FALSE(std::async(std::launch::async, change, std::ref(store)).get().failed());
  CHECK_FALSE(store.read("k"));
}

TEST_CASE_METHOD(Pair, "expire wins over a lagging copy of a tag") {
  plain.write("k", "old", {.tags = {"t"}});
  const auto scope = plain.with_local_cache();
  REQUIRE(plain.read("k") == "old");
  tiered.invalidate_tag("t");

  CHECK_FALSE(std::async(std::launch::async, [&] { return plain.expire("k"); }).get().failed());
  CHECK_FALSE(plain.read("k"));
}

TEST_CASE_METHOD(Pair, "a slow touch does not undo an expire") {
  plain.write("k", "old", 10s);
  server->lets_through = [&, first = true](const Operation& operation) mutable {
    if (operation.kind == Operation::Kind::put && std::exchange(first, false)) {
      clock->advance(10s);
      CHECK_FALSE(tiered.expire("k"));
    }
    return true;
  };
  CHECK_FALSE(plain.touch("k", 1h));
  CHECK_FALSE(plain.read("k"));
}

TEST_CASE_METHOD(Pair, "a scope's old view of a tag does not cause a second load") {
  const auto scope = plain.with_local_cache();
  CHECK_FALSE(plain.read("other", {.tags = {"t"}}));
  tiered.write("k", "theirs", {.tags = {"t"}});
  CHECK(plain.fetch("k", never_loaded) == "theirs");
}

TEST_CASE_METHOD(Pair, "a scope's old view of a lease does not cause a second load") {
  plain.write("k", "theirs");
  const std::string published = server->bytes_of("n:k").value();
  const auto scope = plain.with_local_cache();
  server->plant("n:k", lease(1));
  CHECK_FALSE(plain.read("k"));
  server->plant("n:k", lease(2));
  server->lets_through = [&, reads = 0](const Operation&) mutable {
    if (++reads == 2) server->plant("n:k", published);
    return true;
  };
  CHECK(plain.fetch("k", never_loaded) == "theirs");
}

TEST_CASE_METHOD(Pair, "a raw key's waiter reads the lease before the value, on several servers too") {
  server->ordered = false;
  BackendStore spread("servers", server, {.name_space = "n"}, {.clock = clock});
  server->plant(raw_lease, lease(1));
  // The load ends just before the first poll of its lease, and a latecomer claims before it sees the value.
  server->lets_through = [&, reads = 0](const Operation& operation) mutable {
    if (operation.kind == Operation::Kind::get && operation.key == raw_lease && ++reads == 2) {
      server->plant("n:k", "theirs");
      server->plant(raw_lease, lease(2));
    }
    return true;
  };
  CHECK(spread.fetch("k", {.raw = true}, never_loaded) == "theirs");
}

TEST_CASE_METHOD(Pair, "a replay stops a raw load before it erases the value") {
  detail::Replay replay(server, {.prefix = "n:", .timeout = 1s, .in_background = false},
                        std::make_shared<detail::Reporter>(nullptr));
  server->plant(raw_lease, lease(1));
  server->lets_through = [](const Operation&) { return false; };
  Operation removal{.kind = Operation::Kind::erase, .key = raw_lease, .invalidates = true};
  execute_one(replay, removal, Deadline::max());

  server->lets_through = [&](const Operation&) {
    if (server->bytes_of(raw_lease)) server->plant("n:k", "old");  // The holder is as late as it can be.
    return true;
  };
  SECTION("in the background") { CHECK(replay.drain()); }
  SECTION("before a read") {
    Operation read{.key = "n:k"};
    execute_one(replay, read, Deadline::max());
    CHECK(read.status == Status::absent);
  }
  CHECK_FALSE(server->bytes_of(raw_lease));
  CHECK_FALSE(server->bytes_of("n:k"));
}

}  // namespace cachestore
