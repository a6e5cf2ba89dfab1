// The promises across real processes, on both servers.

#include <sys/mman.h>

#include <atomic>
#include <thread>

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {
namespace {

using namespace std::chrono_literals;

constexpr int processes = 4;
constexpr int threads = 25;
constexpr int callers = processes * threads;

/// Counts that forked children share with their parent.
struct Tally {
  std::atomic<int> arrived;
  std::atomic<int> loads;
  std::atomic<int> got_old;
  std::atomic<int> got_new;
  std::atomic<int> applied;
};

std::shared_ptr<Tally> shared_tally() {
  void* const memory = ::mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  return {new (memory) Tally{}, [](Tally* tally) { ::munmap(tally, sizeof(Tally)); }};
}

std::unique_ptr<CacheStore> open_on(const Server& server, std::shared_ptr<Clock> clock = nullptr) {
  return open(server.url() + "?timeout=30s&lock_ttl=1m&wait_timeout=1m", {.clock = std::move(clock)});
}

void run_callers(const Server& server, const std::shared_ptr<Clock>& clock,
                 const std::function<void(CacheStore&)>& caller) {
  std::vector<Process> children;
  children.reserve(processes);
  for (int i = 0; i < processes; ++i) {
    children.emplace_back([&] {
      const auto cache = open_on(server, clock);
      std::vector<std::jthread> running(threads);
      for (std::jthread& thread : running) thread = std::jthread([&] { caller(*cache); });
      return 0;
    });
  }
  for (Process& child : children) {
    const Finished finished = child.wait(4min);
    INFO(finished.err);
    CHECK(finished.exit_code == 0);
  }
}

}  // namespace

TEMPLATE_TEST_CASE("100 callers in 4 processes cause one load", "[processes]", RedisServer, MemcachedServer) {
  const TestType server;
  const auto clock = std::make_shared<ManualClock>();
  const auto tally = shared_tally();
  const bool expired = GENERATE(false, true);
  if (expired) open_on(server, clock)->write("k", "old", 60s);
  clock->advance(60s);
  run_callers(server, clock, [&](CacheStore& cache) {
    ++tally->arrived;
    const std::string value = cache.fetch("k", 60s, 10s, [&] {
      ++tally->loads;
      eventually([&] { return expired ? tally->got_old == callers - 1 : tally->arrived == callers; });
      return "new";
    });
    ++(value == "new" ? tally->got_new : tally->got_old);
  });
  CHECK(tally->loads == 1);
  CHECK(tally->got_old == (expired ? callers - 1 : 0));
  CHECK(tally->got_new == (expired ? 1 : callers));
}

TEMPLATE_TEST_CASE("100 callers in 4 processes lose no increment", "[processes]", RedisServer, MemcachedServer) {
  const TestType server;
  run_callers(server, nullptr, [](CacheStore& cache) {
    for (int i = 0; i < 200; ++i) cache.increment("n");
  });
  CHECK(open_on(server)->read_counter("n") == callers * 200);
}

TEMPLATE_TEST_CASE("100 callers in 4 processes lose no update", "[processes]", RedisServer, MemcachedServer) {
  const TestType server;
  const auto tally = shared_tally();
  open_on(server)->write("n", 0);
  run_callers(server, nullptr, [&](CacheStore& cache) {
    for (int i = 0; i < 200; ++i) {
      if (cache.update<int>("n", [](int n) { return n + 1; })) ++tally->applied;
    }
  });
  CHECK(tally->applied == callers * 200);
  CHECK(open_on(server)->template read<int>("n") == callers * 200);
}

}  // namespace cachestore::test
