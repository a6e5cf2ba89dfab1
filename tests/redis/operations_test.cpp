#include <algorithm>
#include <limits>
#include <random>

#include "redis/rig.hpp"

namespace cachestore::test {
namespace {

std::string little_endian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

constexpr Instant counter_expiry{Millis(1'900'000'000'123)};

std::string counter(std::int64_t count) {
  return "MARKER...." + little_endian(counter_expiry.time_since_epoch().count(), 6) + "rest" + little_endian(count, 8);
}

Operation increment(const Client& client, std::int64_t amount, Instant now = counter_expiry - 1ms) {
  return client.run(
      {.kind = Kind::increment, .key = "n", .value = counter(amount), .ttl = 1h, .amount = amount, .now = now});
}

Operation replace(std::string_view expected, std::string_view value) {
  return {.kind = Kind::put, .condition = Condition::equals, .key = "k", .value = value, .expected = expected};
}

}  // namespace

TEST_CASE("any bytes are stored under any key", "[operations]") {
  RedisServer server;
  const Client client(server);
  const std::string key = "a b\r\n\0{\xFF"s;
  for (const std::size_t size : {0, 1, 8191, 65535, 65536, 500'000, 9'000'000}) {
    std::string value(size, '\r');
    for (std::size_t i = 0; i < size; i += 7) value[i] = static_cast<char>(i);
    REQUIRE(client.put(key, value).status == Status::done);
    const Operation read = client.get(key);
    CHECK(read.status == Status::done);
    CHECK((read.bytes == value));
  }
  CHECK(client.run({.kind = Kind::erase, .key = key}).status == Status::done);
  CHECK(client.run({.kind = Kind::erase, .key = key}).status == Status::absent);
  CHECK(client.get(key).status == Status::absent);
}

TEST_CASE("a put sets its lifetime, or removes the old one", "[operations]") {
  RedisServer server;
  const Client client(server);
  for (const Condition condition : {Condition::none, Condition::equals}) {
    server.set("k", "v");
    Operation put{.kind = Kind::put, .condition = condition, .key = "k", .value = "v", .expected = "v", .ttl = 1h};
    client.run(put);
    CHECK(std::stoll(server.command({"TTL", "k"}).text) > 3000);
    put.ttl = never - 1ms;
    CHECK(client.run(put).status == Status::done);
    put.ttl = never;
    client.run(put);
    CHECK(server.command({"TTL", "k"}).text == "-1");
  }
}

TEST_CASE("a change applies exactly when its condition holds", "[operations]") {
  RedisServer server;
  const Client client(server);
  const Kind kind = GENERATE(Kind::put, Kind::erase);
  const std::vector<std::optional<std::string>> contents{std::nullopt, "", "ab", "x\0ab"s, "abx"};
  for (const Condition condition : {Condition::absent, Condition::equals, Condition::ends_with, Condition::foreign}) {
    for (const std::string_view expected : {""sv, "ab"sv, "\0ab"sv, "a longer one ab"sv}) {
      const Operation change{.kind = kind, .condition = condition, .key = "k", .value = "new", .expected = expected};
      for (const auto& content : contents) {
        CAPTURE(kind, condition, expected, content.value_or("(absent)"));
        server.erase("k");
        if (content) server.set("k", *content);
        const std::string_view stored = content ? *content : ""sv;
        const bool applies = holds(condition, expected, content ? &stored : nullptr);
        CHECK(client.run(change).status == (applies ? Status::done : Status::conflict));
        const auto changed = kind == Kind::put ? std::optional("new"s) : std::nullopt;
        CHECK(server.get("k") == (applies ? changed : content));
      }
      server.erase("k");
      server.command({"RPUSH", "k", "ab"});
      CHECK(client.run(change).status == (condition == Condition::foreign ? Status::done : Status::conflict));
      CHECK((server.command({"TYPE", "k"}).text == "list") == (condition != Condition::foreign));
    }
  }
}

TEST_CASE("a list is foreign in a batch of any size", "[operations]") {
  RedisServer server;
  const Client client(server);
  const auto keys = numbered_keys("k", GENERATE(3, 64, 65, 2500));
  client.run_each(Kind::put, keys);
  server.erase("k0");
  server.erase("k1");
  server.command({"RPUSH", "k1", "x"});
  const auto gets = client.run_each(Kind::get, keys);
  CHECK(gets[0].status == Status::absent);
  CHECK(gets[1].status == Status::foreign);
  CHECK(count_own_values(gets) == keys.size() - 2);
}

TEST_CASE("a batch is one round trip, and keeps its order when scripts are flushed", "[operations]") {
  RedisServer server;
  FaultProxy proxy(server.port());
  const Client client(config_for(proxy.port()));
  client.ping();
  const std::vector<Operation> batch{{.kind = Kind::put, .key = "k", .value = "1"},
                                     replace("1", "2"),
                                     {.kind = Kind::get, .key = "k"},
                                     {.kind = Kind::put, .key = "k", .value = "3"},
                                     replace("3", "4")};
  const auto round_trips = [&] {
    const std::size_t before = proxy.round_trips();
    const auto results = client.run_all(batch);
    CHECK(count_of(results, Status::done) == batch.size());
    CHECK(results[2].bytes == "2");
    CHECK(server.get("k") == "4");
    return proxy.round_trips() - before;
  };
  CHECK(round_trips() == 1);
  CHECK(round_trips() == 1);
  server.command({"SCRIPT", "FLUSH"});
  CHECK(round_trips() == 1);

  server.command({"SCRIPT", "FLUSH"});
  CHECK(client.run(replace("4", "5")).status == Status::done);
  const std::size_t before = proxy.round_trips();
  CHECK(client.run(replace("5", "6")).status == Status::done);
  CHECK(proxy.round_trips() == before + 1);
}

TEST_CASE("increments are exact in all 64 bits", "[operations]") {
  RedisServer server;
  const Client client(server);
  using Limits = std::numeric_limits<std::int64_t>;
  std::vector<std::int64_t> numbers{0, 1, -1, 0xFFFFFFFF, -0x100000000, (1LL << 53) + 1, Limits::max(), Limits::min()};
  std::mt19937_64 random(7);
  for (int i = 0; i < 8; ++i) numbers.push_back(static_cast<std::int64_t>(random()));
  for (const std::int64_t start : numbers) {
    for (const std::int64_t amount : numbers) {
      CAPTURE(start, amount);
      client.put("n", counter(start));
      std::int64_t sum = 0;
      const bool overflows = __builtin_add_overflow(start, amount, &sum);
      const Operation added = increment(client, amount);
      CHECK(added.status == (overflows ? Status::conflict : Status::done));
      if (!overflows) CHECK(added.bytes == counter(sum));
      CHECK(client.get("n").bytes == counter(overflows ? start : sum));
    }
  }
}

TEST_CASE("an increment makes a counter, keeps its lifetime, and changes nothing else", "[operations]") {
  RedisServer server;
  const Client client(server);
  CHECK(increment(client, 5).bytes == counter(5));
  CHECK(std::stoll(server.command({"TTL", "n"}).text) > 3000);
  server.command({"EXPIRE", "n", "1000"});
  CHECK(increment(client, -7).bytes == counter(-2));
  const long long left = std::stoll(server.command({"TTL", "n"}).text);
  CHECK((left > 0 && left <= 1000));

  CHECK(increment(client, 1, counter_expiry).status == Status::conflict);
  for (const std::string& other : {"12"s, counter(1) + "x", "X" + counter(1).substr(1)}) {
    server.set("n", other);
    CHECK(increment(client, 1).status == Status::conflict);
    CHECK(server.get("n") == other);
  }
  server.erase("n");
  server.command({"RPUSH", "n", "x"});
  CHECK(increment(client, 1).status == Status::conflict);
}

TEST_CASE("a full server refuses puts, and still reads and erases", "[operations]") {
  RedisServer server;
  const Client client(server);
  server.set("k", "old");
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  for (const Operation& refused : {client.put("k", "new"), client.run(replace("old", "new")), increment(client, 1)}) {
    CHECK(refused.status == Status::refused);
    CHECK_MENTIONS(refused.error, "maxmemory-policy");
  }
  CHECK(client.get("k").bytes == "old");
  CHECK(client.run({.kind = Kind::erase, .condition = Condition::equals, .key = "k", .expected = "old"}).status ==
        Status::done);
}

TEST_CASE("a value past the server's limit is refused", "[operations]") {
  const RedisServer server({"--proto-max-bulk-len", "1mb"});
  const Client client(server);
  const Operation put = client.put("k", std::string(20 << 20, 'x'));
  CHECK(put.status == Status::refused);
  CHECK_MENTIONS(put.error, "too large");
  CHECK(client.put("k", "small").status == Status::done);
}

TEST_CASE("a forbidden key costs a large batch only that key", "[operations]") {
  RedisServer server;
  const Client client(server);
  auto keys = numbered_keys("k", 100);
  client.run_each(Kind::put, keys);
  server.command({"ACL", "SETUSER", "default", "resetkeys", "~k*"});
  keys.emplace_back("secret");
  const auto gets = client.run_each(Kind::get, keys);
  CHECK(count_own_values(gets) == 100);
  CHECK(gets.back().status == Status::refused);
  CHECK_MENTIONS(gets.back().error, "NOPERM");
}

TEST_CASE("a sweep takes its prefix as text", "[operations]") {
  RedisServer server;
  const Client client(server);
  const std::vector<std::string> prefixes{"a*:", "a?:", "a[b]:", "a\\:", "a\\b:", "a\0\xFF:"s, "a:", "ab:"};
  for (const std::string& prefix : prefixes) server.set(prefix + "k", "v");
  std::size_t left = prefixes.size();
  for (const std::string& prefix : prefixes) {
    CHECK(client.sweep({.prefix = prefix}));
    CHECK_FALSE(server.get(prefix + "k"));
    CHECK(server.keys().size() == --left);
  }
  const Outcome again = client.sweep({.prefix = "a:"});
  CHECK_FALSE(again);
  CHECK_FALSE(again.failed());
}

TEST_CASE("a sweep removes the chosen keys, and counts them", "[operations]") {
  RedisServer server;
  const Client client(server);
  client.run_each(Kind::put, numbered_keys("a:", 5000));
  std::size_t gone = 0;
  CHECK(client.sweep({.prefix = "a:",
                      .matches = [](std::string_view key) { return key.ends_with('7'); },
                      .progress = [&](std::size_t more) { gone += more; }}));
  CHECK(gone == 500);
  CHECK(server.keys().size() == 4500);

  server.command({"ACL", "SETUSER", "default", "-scan"});
  CHECK_MENTIONS(client.sweep({.prefix = "a:"}).error(), "NOPERM");
}

}  // namespace cachestore::test
