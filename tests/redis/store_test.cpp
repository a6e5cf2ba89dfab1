#include <fmt/format.h>

#include <array>
#include <atomic>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>
#include <thread>

#include <cachestore/cachestore.hpp>

#include "redis/rig.hpp"

namespace cachestore::test {
namespace {

std::unique_ptr<CacheStore> open_quietly(const std::string& url) {
  return open(url, {.on_event = [](const Event&) {}});
}

/// Threads that fetch rows through a store, while others change the rows and erase their keys.
class Traffic {
 public:
  explicit Traffic(CacheStore& cache) : cache_(cache) {
    for (unsigned seed = 0; seed < 4; ++seed) {
      threads_.emplace_back([this, seed](const std::stop_token& stop) {
        for (std::minstd_rand random(seed + 1); !stop.stop_requested(); ++calls_) step(random);
      });
    }
    await_calls();
  }

  void await_calls() const {
    REQUIRE(eventually([&, goal = calls_ + 200] { return calls_ >= goal; }));
  }

  void stop() {
    await_calls();
    threads_.clear();
  }

  std::atomic<int> exceptions{0};
  std::atomic<int> wrong_keys{0};
  std::atomic<int> outdated{0};  ///< Values from before an erase that was confirmed when the fetch began.

 private:
  static constexpr std::size_t rows = 2000;

  void step(std::minstd_rand& random) {
    const std::size_t row = random() % rows;
    try {
      switch (random() % 8) {
        case 0: change(row); break;
        case 1: fetch_run(row); break;
        default: fetch(row);
      }
    } catch (const std::exception&) {
      ++exceptions;
    }
  }

  void change(std::size_t row) {
    const int version = ++versions_[row];
    if (!cache_.erase(std::to_string(row)).failed()) erased_[row] = version;
  }

  void fetch(std::size_t row) {
    const std::string key = std::to_string(row);
    const int least = erased_[row];
    check(key, least, cache_.fetch(key, [&] { return load(key); }));
  }

  void fetch_run(std::size_t first) {
    std::vector<std::string> keys;
    std::vector<int> least;
    for (std::size_t row = first; row < std::min(first + 10, rows); ++row) {
      keys.push_back(std::to_string(row));
      least.push_back(erased_[row]);
    }
    const auto values = cache_.fetch_multi(keys, [&](const std::vector<std::string>& missing) {
      std::vector<std::string> loaded;
      loaded.reserve(missing.size());
      for (const std::string& key : missing) loaded.push_back(load(key));
      return loaded;
    });
    for (std::size_t i = 0; i < keys.size(); ++i) check(keys[i], least[i], values[i]);
  }

  std::string load(const std::string& key) { return fmt::format("{}={}", key, versions_[std::stoul(key)].load()); }

  void check(const std::string& key, int least, const std::string& value) {
    if (!value.starts_with(key + '=')) {
      ++wrong_keys;
    } else if (std::stoi(value.substr(key.size() + 1)) < least) {
      ++outdated;
    }
  }

  CacheStore& cache_;
  std::array<std::atomic<int>, rows> versions_{};
  std::array<std::atomic<int>, rows> erased_{};
  std::atomic<int> calls_{0};
  std::vector<std::jthread> threads_;
};

/// The words of the rule in docs/redis.md that holds `marker`, so that the manual is what gets tested.
Arguments documented_rule(std::string_view marker) {
  std::ifstream page(REDIS_PAGE);
  for (std::string line; std::getline(page, line);) {
    if (line.find(marker) == std::string::npos) continue;
    if (line.starts_with('|')) line = line.substr(line.find('`') + 1, line.rfind('`') - line.find('`') - 1);
    std::erase(line, '\\');
    std::istringstream words(line);
    return {std::istream_iterator<std::string>(words), {}};
  }
  throw std::runtime_error(fmt::format("the manual has no rule with {}", marker));
}

void grant(RedisNode& node, const std::vector<std::string_view>& markers) {
  Arguments command;
  for (const std::string_view marker : markers) std::ranges::copy(documented_rule(marker), back_inserter(command));
  node.must(command);
}

void check_nothing_was_denied(RedisNode& node) { CHECK(node.must({"ACL", "LOG"}).elements.empty()); }

std::string with_login(std::string url) { return url.insert(url.find("//") + 2, "cache:password@"); }

void use_every_call(CacheStore& cache) {
  const auto keys = numbered_keys("k", 100);
  CHECK(cache.ping());
  for (int i = 0; i < 2; ++i) {
    CHECK(cache.fetch("a", {.expires_in = 1h, .tags = {"t"}}, [] { return 1; }) == 1);
    CHECK(cache.fetch("raw", {.raw = true}, [] { return 1; }) == 1);
    CHECK(cache.increment("n") == i + 1);
    CHECK(cache.update<int>("a", [](int value) { return value; }));
    CHECK(cache.invalidate_tag("t").error().empty());
    CHECK(cache.write("k1", "v"));
    CHECK(cache.touch("k1", 1h));
    CHECK(cache.read_multi(keys)[1] == "v");
  }
  CHECK(cache.erase("k1"));
  CHECK(cache.erase_matched("r*"));
  CHECK(cache.clear());
}

}  // namespace

TEST_CASE("each kind of URL reaches its server", "[store]") {
  const TempDirectory directory;
  TlsRedis redis({"--requirepass", "p@ss/w%rd", "--unixsocket", directory.file("s")});
  const std::string login = ":p%40ss%2Fw%25rd@";
  const std::vector<std::string> urls{
      fmt::format("redis://{}{}/2", login, redis.server().address()),
      fmt::format("redis+unix://{}{}?db=2", login, directory.file("s")),
      fmt::format("rediss://default{}localhost:{}/2?tls_ca_file={}", login, redis.port(),
                  redis.certificates().certificate("ca")),
  };
  for (const std::string& url : urls) {
    CAPTURE(url);
    const auto cache = open_quietly(url);
    CHECK(cache->backend_name() == "redis");
    CHECK(eventually([&] { return static_cast<bool>(cache->write("k", "v")); }));
    CHECK(redis.server().command({"DEL", "cachestore:k"}, 2).text == "1");
  }
}

TEST_CASE("the documented ACLs are enough", "[store]") {
  const std::string query = "?namespace=shop&timeout=30s";
  SECTION("one server") {
    RedisNode node({}, nullptr);
    grant(node, {"~shop:*"});
    use_every_call(*open_quietly(with_login(node.server().url()) + query));
    check_nothing_was_denied(node);
  }
  SECTION("Sentinel, a database and the local tier") {
    RedisSentinels sentinels;
    grant(sentinels.primary(), {"~shop:*", "+select", "+client"});
    grant(sentinels.sentinel(), {"+sentinel|"});
    const auto cache = open_quietly(with_login(sentinels.url()) + "/1" + query +
                                    "&local=1MB&sentinel_user=cache&sentinel_password=password");
    use_every_call(*cache);
    CHECK(eventually([&] { return cache->fetch("k", [] { return 1; }) == 1 && cache->stats().entries != 0; }));
    check_nothing_was_denied(sentinels.primary());
    check_nothing_was_denied(sentinels.sentinel());
  }
  SECTION("Cluster, in a migration") {
    RedisCluster cluster;
    for (std::size_t i = 0; i < cluster.size(); ++i) grant(cluster.node(i), {"~shop:*", "+asking"});
    const std::size_t owner = cluster.owner_of("shop:a");
    cluster.begin_migration(cluster.slot_of("shop:a"), owner, (owner + 1) % cluster.size());
    use_every_call(*open_quietly(with_login(cluster.url()) + query));
    for (std::size_t i = 0; i < cluster.size(); ++i) check_nothing_was_denied(cluster.node(i));
  }
}

TEST_CASE("a store that was opened before fork follows a failover in both processes", "[store]") {
  RedisSentinels sentinels;
  const auto cache = open_quietly(sentinels.url() + "?timeout=30s&local=1MB");
  REQUIRE(cache->write("before", "v"));
  RedisServer& next = sentinels.replica().server();
  // A key that replication cannot have brought.
  next.command({"CONFIG", "SET", "replica-read-only", "no"});
  next.set("cachestore:only-here", "v");
  const auto follows = [&] { return eventually([&] { return cache->read("only-here", {.raw = true}) == "v"; }); };

  Process child([&] { return cache->write("forked", "v") && follows() ? 0 : 2; });
  REQUIRE(eventually([&] { return cache->exists("forked"); }));
  sentinels.fail_over();
  CHECK(follows());
  CHECK(child.wait().exit_code == 0);
}

TEST_CASE("resharding 1,000 slots under load breaks no promise", "[load]") {
  RedisCluster cluster;
  const std::size_t newcomer = cluster.add_empty_primary();
  const auto cache = open_quietly(cluster.url() + "?timeout=30s");
  const auto tiered = open_quietly(cluster.url() + "?timeout=30s&local=1MB&namespace=tiered");
  const auto cleared = open_quietly(cluster.url() + "?timeout=30s&namespace=cleared");
  Traffic traffic(*cache);
  Traffic tiered_traffic(*tiered);

  std::atomic<int> survivors{0};
  std::jthread clearing([&](const std::stop_token& stop) {
    const auto keys = numbered_keys("k", 300);
    while (!stop.stop_requested()) {
      for (const std::string& key : keys) cleared->write(key, "v");
      cleared->clear();
      for (const auto& value : cleared->read_multi(keys)) survivors += value ? 1 : 0;
    }
  });
  for (int slot = 0; slot < 1000; ++slot) cluster.move_slot(slot, 0, slot < 500 ? newcomer : 1);
  clearing = {};

  for (Traffic* each : {&traffic, &tiered_traffic}) {
    each->stop();
    CHECK(each->exceptions == 0);
    CHECK(each->wrong_keys == 0);
    CHECK(each->outdated == 0);
  }
  CHECK(survivors == 0);
  CHECK(cache->stats().errors == 0);
  CHECK(cleared->stats().errors == 0);
  CHECK(cache->stats().hits > 0);
}

TEST_CASE("a killed primary's replica takes over under load", "[load]") {
  const auto survive = [](const std::string& url, RedisServer& primary, RedisServer& replica) {
    const auto cache = open_quietly(url + "?local=1MB");
    Traffic traffic(*cache);
    primary.kill();
    // This hash tag is in slot 3300, on the first node of a cluster.
    CHECK(
        eventually([&] { return cache->write("{b}", "v") && replica.command({"DEL", "cachestore:{b}"}).text == "1"; }));
    traffic.stop();
    CHECK(traffic.exceptions == 0);
    CHECK(traffic.wrong_keys == 0);
    CHECK(eventually([&] { return cache->stats().backlog == 0; }));
  };
  SECTION("Cluster") {
    RedisCluster cluster({"--cluster-node-timeout", "2000", "--cluster-replica-validity-factor", "0"});
    survive(cluster.url(), cluster.node(0).server(), cluster.node(cluster.add_replica(0)).server());
  }
  SECTION("Sentinel") {
    RedisSentinels sentinels({.down_after_ms = 2000});
    survive(sentinels.url(), sentinels.primary().server(), sentinels.replica().server());
  }
}

}  // namespace cachestore::test
