#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "cli/commands.hpp"

namespace cachestore::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t callers = 100;
constexpr std::size_t processes = 4;

struct Round {
  bool expired;
  bool by_fetch;
  std::string key;
  Millis load_time;
};

/// Lies in memory that all the callers' processes share.
struct Tally {
  pthread_barrier_t start{};
  std::atomic<int> loads{};
  std::atomic<int> stale{};
  std::atomic<std::size_t> answers{};
  std::array<double, callers> milliseconds{};
};

std::shared_ptr<Tally> make_tally() {
  void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<Tally> tally(new (memory) Tally, [](Tally* mapped) { munmap(mapped, sizeof(Tally)); });
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&tally->start, &shared, callers);
  pthread_barrierattr_destroy(&shared);
  return tally;
}

std::string get_then_set(CacheStore& store, const std::string& key, const std::function<std::string()>& load) {
  if (auto cached = store.read(key)) return *cached;
  std::string loaded = load();
  store.write(key, loaded, 1min);
  return loaded;
}

void call_once(CacheStore& store, const Round& round, Tally& tally) {
  const auto load = [&] {
    ++tally.loads;
    std::this_thread::sleep_for(round.load_time);
    return std::string("new");
  };
  // The lease must outlast the load, however long that was asked to be.
  const Options options{.expires_in = 1min,
                        .race_condition_ttl = round.load_time + 10s,
                        .lock_ttl = round.load_time + 5s,
                        .wait_timeout = round.load_time + 30s};
  pthread_barrier_wait(&tally.start);
  const auto start = std::chrono::steady_clock::now();
  const std::string answer =
      round.by_fetch ? store.fetch(round.key, options, load) : get_then_set(store, round.key, load);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  tally.milliseconds.at(tally.answers++) = taken.count();
  if (answer == "old") ++tally.stale;
}

void call_on_threads(CacheStore& store, const Round& round, Tally& tally, std::size_t count) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  while (threads.size() < count) threads.emplace_back([&] { call_once(store, round, tally); });
  for (std::thread& thread : threads) thread.join();
}

void require_answer(const Outcome& outcome) {
  if (outcome.failed()) throw std::runtime_error(outcome.error());
}

[[noreturn]] void be_one_host(const Invocation& call, const Round& round, Tally& tally) try {
  const auto store = call.open_store({.on_event = [](const Event& event) {
    if (event.kind == Event::Kind::server_error) warn(event.message);
  }});
  require_answer(store->ping());
  call_on_threads(*store, round, tally, callers / processes);
  _exit(exit_done);
} catch (const std::exception& error) {
  warn(error.what());
  _exit(exit_error);
}

void call_from_processes(const Invocation& call, const Round& round, Tally& tally) {
  std::vector<pid_t> running;
  bool sound = true;
  while (sound && running.size() < processes) {
    const pid_t pid = fork();
    if (pid == 0) be_one_host(call, round, tally);
    sound = pid > 0;
    if (sound) running.push_back(pid);
  }
  while (sound && !running.empty()) {
    int status = 0;
    sound = std::erase(running, wait(&status)) == 1 && status == 0;
  }
  // Without the one that failed, the others would wait at the barrier for ever.
  for (const pid_t pid : running) kill(pid, SIGKILL);
  if (!sound) throw std::runtime_error("a process of callers failed");
}

Json play(const Invocation& call, CacheStore& store, const Round& round, bool in_process) {
  if (round.expired) {
    require_answer(store.write(round.key, "old", 1min));
    require_answer(store.expire(round.key));
  }
  const auto tally = make_tally();
  if (in_process) {
    call_on_threads(store, round, *tally, callers);
  } else {
    call_from_processes(call, round, *tally);
  }
  require_answer(store.erase(round.key));

  std::ranges::sort(tally->milliseconds);
  const auto percentile = [&](std::size_t share) { return tally->milliseconds.at(callers * share / 100 - 1); };
  return {{"key", round.expired ? "expired" : "cold"},
          {"method", round.by_fetch ? "fetch" : "get-then-set"},
          {"loads", tally->loads.load()},
          {"stale", tally->stale.load()},
          {"p50_ms", percentile(50)},
          {"p99_ms", percentile(99)},
          {"max_ms", percentile(100)}};
}

}  // namespace

int stampede(const Invocation& call) {
  const Millis load_time = call.load_time.value_or(200ms).millis();
  if (load_time > 1min) throw std::invalid_argument("--load-time is at most 1m");
  const auto store = call.open_store();
  require_answer(store->ping());
  const bool in_process = store->backend_name() == "memory" || store->backend_name() == "null";

  if (!call.json) {
    print(
        fmt::format("{} callers ({}) ask the {} store for one key at once. A load takes {} ms.\n\n", callers,
                    in_process ? "threads" : fmt::format("{} processes of {} threads", processes, callers / processes),
                    store->backend_name(), load_time.count()));
    print("key      method          loads  stale answers   p50 ms   p99 ms   max ms\n");
  }
  Json rounds = Json::array();
  for (const bool expired : {false, true}) {
    for (const bool by_fetch : {false, true}) {
      const Round round{expired, by_fetch, key("cachestore-stampede", std::random_device()()), load_time};
      const Json& row = rounds.emplace_back(play(call, *store, round, in_process));
      if (call.json) continue;
      print(fmt::format("{:<9}{:<14}{:>7}{:>15}{:>9.2f}{:>9.2f}{:>9.2f}\n", row["key"].get<std::string>(),
                        row["method"].get<std::string>(), row["loads"].get<int>(), row["stale"].get<int>(),
                        row["p50_ms"].get<double>(), row["p99_ms"].get<double>(), row["max_ms"].get<double>()));
    }
  }
  call.answer({{"backend", store->backend_name()},
               {"callers", callers},
               {"processes", in_process ? 1 : processes},
               {"load_ms", load_time.count()},
               {"rounds", rounds}},
              "");
  return exit_done;
}

}  // namespace cachestore::cli
