#include <pthread.h>

#include <atomic>
#include <csignal>
#include <thread>

#include <cachestore/read_through.hpp>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

/// Whether every one of many writes reads back, which crossed replies would prevent.
bool keeps_own_values(CacheStore& store, std::string_view owner) {
  for (int i = 0; i < 100; ++i) {
    const std::string name = key(owner, i % 7);
    if (!store.write(name, key(owner, i)) || store.read(name) != key(owner, i)) return false;
  }
  return true;
}

void check_success(const Finished& child) {
  INFO(child.err);
  CHECK(child.exit_code == 0);
}

}  // namespace

TEST_CASE("a store that was opened before a fork works on both sides") {
  Stage stage(GENERATE(setups()));
  stage.settle();
  Process child([&] {
    expect(keeps_own_values(*stage.store, "child"), "the child reads its writes");
    stage.store = nullptr;
    return 0;
  });
  CHECK(keeps_own_values(*stage.store, "parent"));
  check_success(child.wait());

  // The child's end has closed none of the parent's connections.
  const std::size_t connections = stage.proxy.connections();
  CHECK(keeps_own_values(*stage.store, "parent"));
  CHECK(stage.proxy.connections() == connections);
}

TEST_CASE("a fork while other threads are inside the store leaves the child no lock and no load") {
  Stage stage(GENERATE(setups()));
  stage.settle();
  std::array<std::jthread, 3> busy;
  for (auto& thread : busy) {
    thread = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        stage.store->fetch("shared", returning("x"));
        stage.store->erase("shared");
      }
    });
  }
  for (int i = 0; i < 10; ++i) {
    const auto fetch_in_child = [&] {
      return stage.store->fetch("shared", {.wait_timeout = 1h}, returning("x")) == "x" ? 0 : 1;
    };
    check_success(Process(fetch_in_child).wait(patience));
  }
}

TEST_CASE("a child recovers from an outage that began before the fork") {
  Stage stage(GENERATE(setups()));
  stage.peer->write("k", "old");
  stage.proxy.refuse();
  for (int i = 0; i < 5; ++i) stage.store->erase("parent's");
  Process child([&] {
    expect(stage.store->erase("k").failed(), "the erase fails");
    std::puts("erased");
    std::fflush(stdout);
    expect(eventually([&] { return stage.store->stats().backlog == 0; }), "the backlog is replayed");
    return 0;
  });
  REQUIRE(eventually([&] { return !child.out().empty() || !child.running(); }));
  stage.proxy.restore();
  check_success(child.wait());
  CHECK_FALSE(stage.peer->read("k"));
}

TEST_CASE("a child's local tier follows changes") {
  Stage stage(GENERATE(setups(std::nullopt, true)));
  stage.peer->write("k", "old");
  stage.hold_locally("k");
  check_success(run_forked([&] {
    for (const char* value : {"new", "newer"}) {
      stage.peer->write("k", value);
      expect(eventually([&] { return stage.store->read("k") == value; }), "the change is seen");
    }
    return 0;
  }));
}

TEST_CASE("a child refreshes and saves in the background") {
  Stage stage(GENERATE(setups()));
  std::atomic<int> loads = 0;
  std::atomic<int> saved = 0;
  ReadThrough<int, int> numbers(*stage.store, {.name = "number",
                                               .load = [&](int) { return ++loads; },
                                               .refresh_after = 1ms,
                                               .save = [&](int, int value) { saved = value; },
                                               .write_mode = WriteMode::behind});
  const auto works = [&](int id) {
    const int first = numbers.get(id);
    const bool refreshes = eventually([&] { return numbers.get(id) != first; });
    numbers.put(-id, id);
    return refreshes && !numbers.flush().failed() && saved == id;
  };
  CHECK(works(1));
  check_success(run_forked([&] { return works(2) ? 0 : 1; }));
  CHECK(works(3));
}

TEST_CASE("signals neither stretch a deadline nor fail a call") {
  Stage stage(GENERATE(setups()), impatient);
  stage.peer->write("k", "v");
  const bool silent = GENERATE(false, true);
  // A few and then no more is what makes a miscounted wait endless; a stream is what restarts a wait for ever.
  const int count = GENERATE(4, 1'000'000);
  if (silent) stage.proxy.hang();
  if (!silent) stage.proxy.delay(50ms);

  const auto read_under_signals = [&] {
    std::signal(SIGUSR1, [](int) {});
    const std::jthread sender([count, target = pthread_self()](const std::stop_token& stop) {
      for (int i = 0; i < count && !stop.stop_requested(); ++i) {
        std::this_thread::sleep_for(30ms);
        pthread_kill(target, SIGUSR1);
      }
    });
    const auto store = open(stage.url(silent ? impatient : ""));
    return store->read("k").has_value() == silent ? 1 : 0;
  };
  check_success(Process(read_under_signals).wait(patience));
}

TEST_CASE("a write into a closed connection raises no SIGPIPE") {
  Stage stage(GENERATE(setups()));
  stage.proxy.cut_requests(10'000);
  check_success(run_forked([&] {
    std::signal(SIGPIPE, SIG_DFL);
    const std::string large(8'000'000, 'x');
    expect(stage.store->write("k", large, {.compress = false}).failed(), "the write fails");
    return 0;
  }));
}

TEST_CASE("no descriptor leaks into exec") {
  Stage stage(GENERATE(setups()));
  stage.store = nullptr;
  const auto inherited = [] { return std::ranges::count(run({.arguments = {"ls", "/proc/self/fd"}}).out, '\n'); };
  const auto before = inherited();
  stage.store = open(stage.url());
  stage.settle();
  stage.store->fetch("k", returning("v"));
  CHECK(inherited() == before);
}

TEST_CASE("without a listener, a server's going down and coming back print one line each") {
  Stage stage(GENERATE(setups()));
  stage.store = nullptr;
  stage.proxy.refuse();
  Process child([&] {
    const auto store = open(stage.url());
    for (int i = 0; i < 20; ++i) store->fetch("k", returning("v"));
    std::puts("fetched");
    std::fflush(stdout);
    return eventually([&] { return static_cast<bool>(store->write("k", "v")); }) ? 0 : 1;
  });
  REQUIRE(eventually([&] { return !child.out().empty() || !child.running(); }));
  stage.proxy.restore();
  const Finished finished = child.wait();
  check_success(finished);
  CHECK_THAT(finished.err, Catch::Matchers::Matches("cachestore: [^\n]*" + stage.proxy.address() +
                                                    " is down: [^\n0-9]*refused[^\n]*\ncachestore: [^\n]* is back\n"));
}

}  // namespace cachestore::test
