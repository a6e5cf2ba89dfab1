#include "cli/finding.hpp"
#include "cli/shell.hpp"
#include "support/redis_topologies.hpp"

namespace cachestore::test {
namespace {

std::string field(const nlohmann::json& report, const std::string& check, const std::string& name) {
  for (const auto& finding : report.at("checks")) {
    if (finding.at("check") == check) return finding.at(name);
  }
  return "no such check in " + report.dump();
}

}  // namespace

TEST_CASE("doctor judges Redis's eviction policy, and leaves no key", "[command]") {
  RedisServer server;
  const Shell shell(server);
  const auto report = shell.json({"doctor"});
  CHECK(report["healthy"] == true);
  CHECK(mentions(field(report, "latency", "detail"), "median"));
  CHECK(field(report, "clock skew", "level") == "ok");
  CHECK(field(report, "eviction", "level") == "warning");
  CHECK(mentions(field(report, "eviction", "cure"), "allkeys-lfu"));
  CHECK(server.keys().empty());

  server.command(words("CONFIG SET maxmemory 64mb"));
  server.command(words("CONFIG SET maxmemory-policy allkeys-lfu"));
  CHECK(field(shell.json({"doctor"}), "eviction", "level") == "ok");
}

TEST_CASE("the permissions that doctor names are enough", "[command]") {
  RedisServer server;
  server.command(words("ACL SETUSER app on >secret resetchannels ~other:* +ping +get"));
  const Shell shell("redis://app:secret@" + server.address() + "?timeout=30&local=1MB");
  const Finished finished = shell({"doctor", "--json"});
  CHECK(finished.exit_code == 1);
  CHECK_FALSE(mentions(finished.out + finished.err, "secret"));

  Arguments cure = words(field(nlohmann::json::parse(finished.out), "permissions", "cure"));
  cure.at(2) = "app";
  CHECK(server.command(cure).text == "OK");
  CHECK(shell.code({"doctor"}) == 0);
  CHECK(shell.code({"clear"}) == 0);
}

TEST_CASE("doctor examines every primary of a cluster, over TLS", "[command]") {
  const Certificates certificates;
  RedisCluster cluster({}, &certificates);
  const Finished finished = Shell(cluster.url() + "&timeout=30")({"doctor"});
  INFO(finished.out);
  CHECK(finished.exit_code == 0);
  for (std::size_t i = 0; i < cluster.size(); ++i) CHECK(mentions(finished.out, "Redis " + cluster.node(i).address()));
}

TEST_CASE("doctor examines the primary that the sentinels name", "[command]") {
  RedisSentinels sentinels;
  const auto report = Shell(sentinels.url() + "?timeout=30").json({"doctor"});
  CHECK(field(report, "permissions", "level") == "ok");
  CHECK(field(report, "permissions", "server") == "Redis " + sentinels.primary().address());
}

TEST_CASE("doctor examines each memcached of a ring", "[command]") {
  const MemcachedServer sound;
  const MemcachedServer unsound({"-M", "-C"});
  CHECK(Shell(sound).code({"doctor"}) == 0);
  const Finished finished = Shell(sound.url() + ',' + unsound.address() + "?timeout=30")({"doctor"});
  INFO(finished.out);
  CHECK(finished.exit_code != 0);
  CHECK(mentions(finished.out, "memcached " + sound.address()));
  CHECK(mentions(finished.out, "without -M"));
  CHECK(mentions(finished.out, "without -C"));
}

TEST_CASE("doctor reports a server that it cannot reach", "[command]") {
  const Port closed;
  const Finished finished = Shell("redis://" + closed.address())({"doctor"});
  CHECK(finished.exit_code == 2);
  CHECK(mentions(finished.out, closed.address()));
}

TEST_CASE("skew counts only beyond the doubt of its measurement", "[command]") {
  using namespace std::chrono_literals;
  using Level = cli::Finding::Level;
  const auto start = std::chrono::system_clock::now();
  const auto level = [&](Millis ahead, Millis trip) {
    return cli::judge_clock({start, start + ahead, start + trip}).level;
  };
  CHECK(level(1ms, 2ms) == Level::ok);
  CHECK(level(900ms, 1s) == Level::ok);
  CHECK(level(-500ms, 2ms) == Level::warning);
  CHECK(level(5s, 2ms) == Level::problem);
}

}  // namespace cachestore::test
