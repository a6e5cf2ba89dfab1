#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "platform/thread_slot.hpp"
#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

std::uint64_t sum(const PerThread<std::atomic<std::uint64_t>>& counters) {
  std::uint64_t total = 0;
  counters.for_each([&](const auto& counter) { total += counter; });
  return total;
}

/// One call of any kind. False when it met another key's bytes or object.
bool random_call(TableRig& rig, std::mt19937_64& random, std::size_t key_count) {
  const std::string key = key_of(random() % key_count);
  const auto choice = random() % 16;
  if (choice < 6) {
    rig.put(key, key + std::string(random() % 200, '.'), choice == 0 ? Millis(1 + (random() % 20)) : never);
  } else if (choice == 6) {
    rig.table.put(key, key, forever, true, Condition::absent, {});
    rig.table.put(key, key + ".", forever, false, Condition::equals, key);
  } else if (choice == 7) {
    rig.erase(key);
    rig.manual->advance(Millis(1));
  } else {
    const ReadGuard guard;
    const Node* const node = rig.table.find(key);
    if (node == nullptr) return true;
    rig.table.record_access(*node);
    if (choice == 8) rig.table.attach(*node, &rig, std::make_shared<std::string>(key), 100);
    const auto* const object = node->object(&rig);
    return node->bytes().substr(0, node->bytes().find('.')) == key &&
           (object == nullptr || *static_cast<const std::string*>(object->get()) == key);
  }
  return true;
}

TEST_CASE("threads that share a table see only whole values, and leave it within its bounds", "[table]") {
  const std::size_t limit = GENERATE(3U, 3000U);
  const std::size_t size = 400 + (limit * 200);
  TableRig rig({.size = size, .max_entries = limit});
  std::atomic<int> wrong = 0;
  run_threads(8, [&](std::size_t thread) {
    std::mt19937_64 random(thread);
    for (int step = 1; step <= 10'000; ++step) {
      if (!random_call(rig, random, 4 * limit)) ++wrong;
      if (step % 4000 == 0) rig.table.erase_if([](std::string_view key) { return key.ends_with('7'); });
    }
  });
  CHECK(wrong == 0);
  CHECK(rig.stats().entries <= limit);
  CHECK(rig.stats().bytes <= size);
  rig.table.erase_if(nullptr);
  CHECK(rig.stats().bytes == 0);
}

TEST_CASE("readers and writers carry on while nodes are moved to make room for other sizes", "[table]") {
  constexpr std::size_t size = 2'000'000;
  TableRig rig({.size = size}, nullptr);
  std::atomic<int> wrong = 0;
  run_threads(4, [&](std::size_t thread) {
    std::mt19937_64 random(thread);
    for (std::size_t step = 0; step < 16'000; ++step) {
      const std::string key = key_of(random() % 20'000);
      rig.put(key, key + std::string(random() % (step % 4000 < 3500 ? 200 : 40'000), '.'));
      if (step % 4 == 0) rig.attach(key, std::make_shared<int>(), 4);
      const std::string other = key_of(random() % 20'000);
      if (!rig.peek(other).value_or(other).starts_with(other)) ++wrong;
    }
  });
  CHECK(wrong == 0);
  CHECK(rig.stats().bytes <= size);
}

TEST_CASE("a reader never misses a key while the table grows and shrinks around it", "[table]") {
  TableRig rig;
  constexpr std::size_t steady = 200;
  for (std::size_t i = 0; i < steady; ++i) rig.put(key_of(i));
  std::atomic<int> writers = 2;
  std::atomic<int> misses = 0;
  run_threads(4, [&](std::size_t thread) {
    if (thread >= 2) {
      for (std::size_t i = 0; writers != 0; ++i) misses += rig.peek(key_of(i % steady)) ? 0 : 1;
      return;
    }
    for (std::size_t i = 0; i < 10'000; ++i) {
      rig.put(key_of(steady + (2 * i) + thread));
      rig.put(key_of(i % steady));
    }
    for (std::size_t i = 0; i < 10'000; ++i) rig.erase(key_of(steady + (2 * i) + thread));
    --writers;
  });
  CHECK(misses == 0);
  CHECK(rig.stats().entries == steady);
}

TEST_CASE("conditional writes lose no update", "[table]") {
  TableRig rig;
  rig.put("count", "0");
  run_threads(4, [&](std::size_t) {
    for (int done = 0; done < 2000;) {
      const std::string seen = rig.peek("count").value_or("");
      const std::string next = std::to_string(std::stoi(seen) + 1);
      if (rig.table.put("count", next, forever, false, Condition::equals, seen) == Status::done) ++done;
    }
  });
  CHECK(rig.peek("count") == "8000");
}

TEST_CASE("a forked child has a working table, though other threads were in the midst of calls", "[table]") {
  TableRig rig;
  rig.put("kept", "from the parent");
  std::latch reading(1);
  std::latch forked(1);
  const std::jthread reader([&] {
    const ReadGuard guard;
    reading.count_down();
    forked.wait();
  });
  const std::jthread writer([&](const std::stop_token& stop) {
    // It allocates nothing, as a sanitizer's allocator may not survive a fork. A refused erase still takes the lock.
    while (!stop.stop_requested()) rig.table.erase("kept", Condition::absent, {});
  });
  reading.wait();
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      const bool inherited = rig.peek("kept") == "from the parent";
      const auto object = std::make_shared<int>();
      rig.attach("kept", object, 1);
      for (std::size_t i = 0; i < 2000; ++i) rig.put(key_of(i));
      _exit(inherited && rig.table.erase_if(nullptr) == 2001 && object.use_count() == 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  forked.count_down();
  CHECK(rig.peek("kept") == "from the parent");
}

TEST_CASE("threads that come and go reuse slots, and keep their counts", "[table]") {
  struct CountsAtExit {
    PerThread<std::atomic<std::uint64_t>>& counters;
    ~CountsAtExit() { ++counters.local(); }
  };
  PerThread<std::atomic<std::uint64_t>> counters;
  const std::size_t slots = ThreadSlot::count();
  for (int round = 0; round < 100; ++round) {
    run_threads(2, [&](std::size_t) {
      thread_local const CountsAtExit at_exit{counters};
      ++counters.local();
    });
  }
  CHECK(sum(counters) == 400);
  CHECK(ThreadSlot::count() <= slots + 2);
}

TEST_CASE("each of many threads has a value of its own", "[table]") {
  constexpr std::size_t count = 140;
  PerThread<std::atomic<std::uint64_t>> counters;
  std::latch all_counted(count);
  std::atomic<int> shared = 0;
  run_threads(count, [&](std::size_t) {
    if (++counters.local() != 1) ++shared;
    all_counted.arrive_and_wait();
  });
  CHECK(shared == 0);
  CHECK(sum(counters) == count);
}

}  // namespace
}  // namespace cachestore::detail
