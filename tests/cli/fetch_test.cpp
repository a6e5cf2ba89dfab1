#include <cachestore/cachestore.hpp>
#include <csignal>

#include "cli/shell.hpp"

namespace cachestore::test {
namespace {

void check_stampede(const Shell& shell) {
  const auto rounds = shell.json({"stampede"})["rounds"];
  INFO(rounds.dump());
  REQUIRE(rounds.size() == 4);
  CHECK(rounds[0]["loads"].get<int>() > 1);
  CHECK(rounds[1]["loads"] == 1);
  CHECK(rounds[1]["stale"] == 0);
  CHECK(rounds[2]["loads"].get<int>() > 1);
  CHECK(rounds[3]["loads"] == 1);
  // On a loaded machine some callers arrive only after the load.
  CHECK(rounds[3]["stale"].get<int>() > 0);
}

}  // namespace

TEMPLATE_TEST_CASE("fetch runs its command once for many processes", "[command]", RedisServer, MemcachedServer) {
  const TestType server;
  const Shell shell(server);
  const TempDirectory directory;
  const std::string runs = directory.file("runs");
  std::vector<Process> callers;
  callers.reserve(6);
  while (callers.size() < 6) {
    callers.emplace_back(shell.command(
        {"fetch", "k", "--expires-in", "1h", "--", "sh", "-c", R"(echo >>"$0"; sleep 0.2; echo out)", runs}));
  }
  for (Process& caller : callers) CHECK(caller.wait().out == "out\n");
  CHECK(std::filesystem::file_size(runs) == 1);
  CHECK(shell.json({"fetch", "k", "--", "false"})["ran"] == false);
}

TEST_CASE("fetch hands its command the arguments untouched", "[command]") {
  CHECK(Shell("memory://")({"fetch", "k", "--", "printf", "%s|", "$HOME; *", "[a,b]", "", "--", "--json"}).out ==
        "$HOME; *|[a,b]||--|--json|");
}

TEST_CASE("fetch caches no failure", "[command]") {
  const RedisServer server;
  const Shell shell(server);
  const Finished failed = shell({"fetch", "k", "--", "sh", "-c", "echo partial; echo why >&2; exit 7"});
  CHECK(failed.exit_code == 7);
  CHECK(failed.out == "partial\n");
  CHECK(failed.err == "why\n");
  CHECK(shell.code({"fetch", "k", "--", "/no/such/program"}) == 127);
  CHECK(shell.code({"inspect", "k"}) == 1);

  CHECK(shell({"fetch", "k", "--stale-if-error", "1h", "--", "echo", "old"}).out == "old\n");
  open(shell.url)->expire("k");
  const Finished stale = shell({"fetch", "k", "--stale-if-error", "1h", "--", "false"});
  CHECK(stale.exit_code == 0);
  CHECK(stale.out == "old\n");
}

TEST_CASE("an interrupted fetch frees the key and caches nothing", "[command]") {
  const RedisServer server;
  const Shell shell(server);
  Process caller(shell.command({"fetch", "k", "--", "sh", "-c",
                                "trap 'exit 0' TERM; echo half; echo started >&2; while :; do sleep 0.05; done"}));
  REQUIRE(eventually([&] { return mentions(caller.err(), "started"); }));
  CHECK(shell.json({"inspect", "k"})["loading"] == true);
  ::kill(caller.pid(), SIGTERM);
  CHECK(caller.wait().exit_code == 128 + SIGTERM);
  CHECK(shell.code({"inspect", "k"}) == 1);
}

TEST_CASE("stampede counts one load by fetch among threads", "[command]") { check_stampede(Shell("")); }

TEMPLATE_TEST_CASE("stampede counts one load by fetch among processes", "[command]", RedisServer, MemcachedServer) {
  const TestType server;
  check_stampede(Shell(server));
}

}  // namespace cachestore::test
