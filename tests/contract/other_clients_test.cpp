// Sharing keys with redis-py, and with Redis's other types.

#include <cachestore/cachestore.hpp>
#include <cachestore/json.hpp>

#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {
namespace {

using namespace std::chrono_literals;

struct Product {
  int id = 0;
  std::string name;
  std::optional<double> price;
  bool operator==(const Product&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Product, id, name, price)

struct Shop {
  RedisServer server;
  std::vector<Event> events;
  std::unique_ptr<CacheStore> cache = open(server.url() + "?namespace=shop&timeout=30s",
                                           {.on_event = [this](const Event& event) { events.push_back(event); }});

  /// What the statements print, with `r` connected to the server.
  std::string python(const std::string& statements) {
    const std::string prelude = "import json, redis, sys\nr = redis.Redis('127.0.0.1', int(sys.argv[1]))\n";
    const Finished finished = run({{"/usr/bin/python3", "-c", prelude + statements, std::to_string(server.port())}});
    INFO(finished.err);
    REQUIRE(finished.exit_code == 0);
    return finished.out;
  }
};

}  // namespace

TEST_CASE_METHOD(Shop, "redis-py reads raw JSON, and never sees a lease under a raw key", "[clients]") {
  const Product tea{1, "thé", std::nullopt};
  cache->fetch("product:1", {.expires_in = 1h, .raw = true}, [&] {
    CHECK(python("print(r.exists('shop:product:1'))") == "0\n");
    return Product(tea);
  });
  cache->write("all", std::vector{tea, tea}, {.raw = true});
  cache->write("visits", 41, {.raw = true});
  CHECK(python(R"(tea = {'id': 1, 'name': 'th\u00e9', 'price': None}
print(json.loads(r.get('shop:product:1')) == tea, json.loads(r.get('shop:all')) == [tea, tea])
print(3000 < r.ttl('shop:product:1') <= 3600, r.ttl('shop:all'), r.incr('shop:visits')))") ==
        "True True\nTrue -1 42\n");
}

TEST_CASE_METHOD(Shop, "what redis-py sets is read raw", "[clients]") {
  python(R"(tea = {'name': 'th\u00e9', 'id': 2, 'price': 4, 'extra': []}
r.setex('shop:product:2', 3600, json.dumps(tea))
r.setex('shop:all', 3600, json.dumps([tea, None]))
r.setex('shop:visits', 3600, 41))");
  const Product tea{2, "thé", 4.0};
  CHECK(cache->fetch("product:2", {.raw = true}, [] { return Product(); }) == tea);
  using Products = std::vector<std::optional<Product>>;
  CHECK(cache->read<Products>("all", {.raw = true}) == Products{tea, std::nullopt});
  CHECK(cache->read<int>("visits", {.raw = true}) == 41);
}

TEST_CASE_METHOD(Shop, "redis-py's delete invalidates an entry", "[clients]") {
  cache->write("user:42", "old");
  CHECK(python("print(r.delete('shop:user:42'))") == "1\n");
  CHECK(cache->fetch("user:42", [] { return "new"; }) == "new");
}

TEST_CASE_METHOD(Shop, "a Redis list under a key is a reported miss, which fetch replaces", "[clients]") {
  const Options options{.raw = GENERATE(false, true)};
  server.command({"RPUSH", "shop:a", "x"});
  server.command({"RPUSH", "shop:b", "x"});
  CHECK_FALSE(cache->read("a", options));
  REQUIRE(events.size() == 1);
  CHECK(events[0].kind == Event::Kind::bad_entry);
  CHECK_THROWS_AS(cache->increment("a", options), CounterError);
  CHECK(cache->fetch("a", options, [] { return "new"; }) == "new");
  cache->fetch_multi({"a", "b", "c"}, options, [](const std::vector<std::string>& keys) { return keys; });
  CHECK(cache->read_multi({"a", "b", "c"}, options) == std::vector<std::optional<std::string>>{"new", "b", "c"});
}

}  // namespace cachestore::test
