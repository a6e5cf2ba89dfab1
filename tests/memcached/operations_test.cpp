#include <map>
#include <random>
#include <thread>

#include "memcached/rig.hpp"
#include "support/catch.hpp"
#include "support/fault_proxy.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

using namespace std::literals;
using Catch::Matchers::ContainsSubstring;

namespace {

/// What a plain map would answer.
Operation expected_of(std::map<std::string, std::string>& model, Operation operation) {
  const auto found = model.find(std::string(operation.key));
  const bool exists = found != model.end();
  const std::string_view stored = exists ? found->second : ""sv;
  operation.status =
      exists || operation.kind == Kind::put || operation.condition != Condition::none ? Status::done : Status::absent;
  if (operation.kind == Kind::get) {
    operation.bytes = stored;
  } else if (!holds(operation.condition, operation.expected, exists ? &stored : nullptr)) {
    operation.status = Status::conflict;
  } else if (operation.kind == Kind::put) {
    model[std::string(operation.key)] = operation.value;
  } else if (exists) {
    model.erase(found);
  }
  return operation;
}

}  // namespace

TEST_CASE("random batches and clears agree with a plain map") {
  const MemcachedServer server;
  Rig rig(server.port());
  Rig peer(server.port());
  std::map<std::string, std::string> model;
  std::mt19937 random(1);
  const auto pick = [&](const auto& choices) { return choices.at(random() % choices.size()); };
  const std::array keys{"shop:a"sv, "shop:b c"sv, "shop:\r\n"sv, "shop:d:e"sv, "shop:f"sv, "shop:g"sv};
  const std::array values{""sv, "x"sv, "xy"sv, "y"sv};

  for (int round = 0; round < 1500; ++round) {
    std::vector<Operation> batch(1 + random() % 5);
    for (Operation& operation : batch) {
      operation = {.kind = pick(std::array{Kind::get, Kind::put, Kind::put, Kind::erase}),
                   .key = pick(keys),
                   .value = pick(values),
                   .expected = pick(values),
                   .raw = random() % 4 == 0};
      if (operation.kind != Kind::get) operation.condition = static_cast<Condition>(random() % 4);
    }
    for (const Operation& actual : rig.run_all(batch)) {
      const Operation expected = expected_of(model, actual);
      REQUIRE(actual.status == expected.status);
      REQUIRE(actual.bytes == expected.bytes);
    }
    if (random() % 10 != 0) continue;
    REQUIRE((round < 100 || random() % 2 == 0 ? rig : peer).clear());
    model.clear();
  }
}

TEST_CASE("each kind of work takes its few round trips") {
  const MemcachedServer server;
  FaultProxy proxy(server.port());
  Rig rig(proxy.port());
  std::size_t counted = 0;
  const auto trips = [&] { return proxy.round_trips() - std::exchange(counted, proxy.round_trips()); };

  SECTION("one key, from a new server on") {
    CHECK(rig.replace(rig.get("shop:k"), "lease") == Status::done);
    CHECK(rig.put_if(Condition::ends_with, "shop:k", "value", "se") == Status::done);
    CHECK(trips() == 4);
    CHECK(rig.replace(rig.get("shop:k"), "new") == Status::done);
    CHECK(trips() == 2);
    CHECK(rig.put("shop:k", "newer") == Status::done);
    CHECK(trips() == 1);
    const auto erased =
        rig.run_all({{.kind = Kind::erase, .key = "shop:side", .quiet = true}, {.kind = Kind::erase, .key = "shop:k"}});
    CHECK(erased.back().status == Status::done);
    CHECK(trips() == 1);
  }

  SECTION("a batch") {
    const auto keys = numbered_keys(500);
    const auto all_done_in = [&](const Operation& pattern) {
      CHECK(count(rig.run_each(keys, pattern), Status::done) == keys.size());
      return trips();
    };
    // The proxy can count a long request twice, if the reply begins before it has ended.
    CHECK(all_done_in({.kind = Kind::put, .condition = Condition::absent, .value = "a"}) <= 4);
    CHECK(all_done_in({.kind = Kind::put, .condition = Condition::ends_with, .value = "b", .expected = "a"}) <= 4);
    CHECK(all_done_in({.kind = Kind::erase, .condition = Condition::equals, .expected = "b"}) <= 4);
    CHECK(all_done_in({.kind = Kind::put, .value = "c"}) <= 2);
    CHECK(all_done_in({}) <= 2);
    CHECK(all_done_in({.kind = Kind::erase}) <= 4);
  }
}

TEST_CASE("of racing batches with the same bytes, one wins each key") {
  const MemcachedServer server;
  Rig rig(server.port());
  const auto keys = numbered_keys(300);
  const Operation claim{.kind = Kind::put, .condition = Condition::absent, .value = "1", .raw = GENERATE(false, true)};
  std::atomic<std::size_t> wins = 0;
  {
    std::array<std::jthread, 4> racers;
    for (auto& racer : racers) racer = std::jthread([&] { wins += count(rig.run_each(keys, claim), Status::done); });
  }
  CHECK(wins == keys.size());
}

TEST_CASE("a CAS id from before a restart matches nothing") {
  MemcachedServer server;
  Rig rig(server.port(), "");
  rig.put("k", "old");
  const Operation seen = rig.get("k");
  server.restart();
  server.set("k", "new");
  CHECK(rig.get("other").status == Status::absent);
  CHECK(rig.replace(seen, "late") == Status::conflict);
  CHECK(server.get("k") == "new");
}

TEST_CASE("a value past the server's limit is refused, and its neighbours are stored") {
  // The smaller limit is below the size from which a value is sent alone.
  const auto [limit, size] = GENERATE(std::pair("1m"s, 2'000'000), std::pair("32k"s, 40'000));
  const MemcachedServer server({"-I", limit, "-o", "slab_chunk_max=16384"});
  Rig rig(server.port());
  const std::string large(size, 'x');
  rig.put("shop:b", "old");
  const auto results =
      rig.run_all({{.kind = Kind::put, .key = "shop:a", .value = "1"},
                   {.kind = Kind::put, .key = "shop:b", .value = large},
                   {.kind = Kind::put, .condition = Condition::absent, .key = "shop:c", .value = large},
                   {.kind = Kind::put, .key = "shop:d", .value = "4"}});
  CHECK(count(results, Status::done) == 2);
  CHECK(results[1].status == Status::refused);
  CHECK_THAT(results[2].error, ContainsSubstring("too large") && ContainsSubstring("-I"));
  CHECK(rig.get("shop:b").status == Status::absent);
  CHECK(rig.get("shop:d").bytes == "4");
}

TEST_CASE("a server with a larger limit takes larger values") {
  const MemcachedServer server({"-I", "8m"});
  Rig rig(server.port());
  const std::string large(5'000'000, 'x');
  CHECK(rig.put("shop:k", large) == Status::done);
  CHECK((rig.get("shop:k").bytes == large));
}

TEST_CASE("requests around the size of libmemcached's buffer are answered") {
  const MemcachedServer server;
  Rig rig(server.port());
  for (std::size_t size = 8130; size < 8200; ++size) {
    const std::string value(size, 'x');
    REQUIRE(rig.put_raw("shop:raw", value) == Status::done);
    REQUIRE(rig.put("shop:sealed", value) == Status::done);
    REQUIRE(rig.get("shop:raw").bytes == value);
  }
}

}  // namespace cachestore::test
