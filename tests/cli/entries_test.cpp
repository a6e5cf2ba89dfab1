#include <cachestore/cachestore.hpp>
#include <cachestore/json.hpp>

#include "cli/shell.hpp"

namespace cachestore::test {

TEMPLATE_TEST_CASE("the command writes, reads, inspects and invalidates", "[command]", RedisServer, MemcachedServer) {
  TestType server;
  const Shell shell(server);
  CHECK(shell.code({"read", "k"}) == 1);
  CHECK(shell.code({"write", "--tag", "[a,b]", "--tag", "t", "k", "[1,2]", "--expires-in", "1 H", "--version", "v"}) ==
        0);
  CHECK(shell({"read", "k"}).out == "[1,2]");
  CHECK(shell.code({"read", "k", "--version", "other"}) == 1);
  CHECK(shell.code({"write", "k", "x", "--unless-exist"}) == 1);

  const auto info = shell.json({"inspect", "k"});
  CHECK(info["size"] == 5);
  CHECK(info["version"] == "v");
  CHECK(info["tags"].get<Arguments>() == Arguments{"[a,b]", "t"});
  CHECK(info["time_left_ms"].get<int>() > 3'000'000);

  CHECK(shell.code({"invalidate-tag", "t"}) == 0);
  CHECK(shell.code({"inspect", "k"}) == 1);

  const std::string bytes("\0\xff\n", 3);
  CHECK(shell({"write", "clear"}, bytes).exit_code == 0);
  CHECK(shell({"read", "clear"}).out == bytes);
  CHECK(shell.json({"read", "clear"})["value_hex"] == "00ff0a");
  CHECK(shell.code({"erase", "clear"}) == 0);
  CHECK(shell.code({"erase", "clear"}) == 1);

  server.set("foreign", "x");
  CHECK(shell({"write", "k", ""}, "unread").exit_code == 0);
  CHECK(shell.json({"read", "k"})["value"].get<std::string>().empty());
  CHECK(shell.code({"clear"}) == 0);
  CHECK(shell.code({"read", "k"}) == 1);
  CHECK(server.get("foreign").has_value());
}

TEST_CASE("the command prints what an application stored", "[command]") {
  RedisServer server;
  const Shell shell(server);
  const auto cache = open(shell.url);
  cache->write("number", -7);
  cache->increment("counter", 3);
  cache->write("real", 1.5);
  cache->write("flag", true);
  cache->write("nothing", std::optional<int>());
  cache->write("list", std::vector<std::string>{"a"});
  cache->write("document", nlohmann::json{{"id", 1}});
  const std::map<std::string, std::string> expected{
      {"number", "-7"},     {"counter", "3"},           {"real", "1.5"}, {"flag", "true"}, {"nothing", "null"},
      {"list", R"(["a"])"}, {"document", R"({"id":1})"}};
  for (const auto& [key, text] : expected) CHECK(shell({"read", key}).out == text + '\n');

  server.set("cachestore:theirs", "plain");
  CHECK(mentions(shell({"read", "theirs"}).err, "--raw"));
  CHECK(shell({"read", "theirs", "--raw"}).out == "plain");
  CHECK(shell.json({"erase", "--matching", "n*"})["keys"] == 2);
}

TEMPLATE_TEST_CASE("a server that is down is an error, not a miss", "[command]", RedisServer, MemcachedServer) {
  TestType server;
  server.kill();
  const Shell shell(server.url());
  for (const char* line : {"read k", "inspect k", "write k v", "erase k", "invalidate-tag t", "clear", "stampede"}) {
    const Finished finished = shell(words(line));
    CAPTURE(line, finished.err);
    CHECK(finished.exit_code == 2);
    CHECK(mentions(finished.err, server.address()));
  }
  CHECK(shell.json({"read", "k"}).contains("error"));
  CHECK(shell({"fetch", "k", "--", "echo", "hi"}).out == "hi\n");
}

TEST_CASE("a command's name may be in any case, and a slip gets a hint", "[command]") {
  const RedisServer server;
  const Shell shell(server);
  CHECK(shell({"FETCH", "k", "--", "echo", "hi"}).out == "hi\n");
  CHECK(shell.code({"Read", "k"}) == 0);
  CHECK(mentions(shell({"get", "k"}).err, "the commands are"));
  CHECK(mentions(shell({"fetch", "k", "echo", "hi"}).err, "put -- before"));
  CHECK(shell.code({"read", std::string(70'000, 'k')}) == 2);
}

TEST_CASE("a wrong command line gets its cause, and shows no password", "[command]") {
  const Shell shell("memory://");
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "Usage"},
      {{"raed", "k"}, "raed"},
      {{"read"}, "KEY"},
      {{"read", ""}, "empty"},
      {{"--url", "", "clear"}, "--url"},
      {{"read", "k", "--url", "memory://?bogus=1"}, "bogus"},
      {{"write", "k", "v", "--expires-in", "soon"}, "--expires-in must be a duration"},
      {{"fetch", "k"}, "after --"},
      {{"read", "k", "memory://:secret@"}, "a URL"},
      {{"read", "k", "--ulr=memory://:secret@"}, "--ulr"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Finished finished = shell(arguments);
    CAPTURE(arguments, finished.err);
    CHECK(finished.exit_code == 2);
    CHECK(mentions(finished.err, cause));
    CHECK_FALSE(mentions(finished.err, "secret"));
  }
  CHECK(mentions(Shell("")({"read", "k"}).err, "CACHE_URL"));
  CHECK(mentions(shell({"--help"}).out, "Exit codes"));
  CHECK(mentions(shell({"fetch", "--help"}).out, "--race-condition-ttl"));
}

}  // namespace cachestore::test
