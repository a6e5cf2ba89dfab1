#include <pthread.h>

#include <atomic>
#include <future>
#include <mutex>

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace cachestore {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using Numbers = ReadThrough<int, int>;
using Ints = std::vector<int>;

/// A store, and a source in which each id's row starts as ten times the id.
struct World {
  std::mutex mutex;
  std::map<int, int> rows;
  Ints saved;
  std::vector<Event> events;
  std::atomic<int> loads = 0;
  std::atomic<int> saves_begun = 0;
  std::atomic<int> failures_left = 0;
  std::atomic<bool> held = false;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  MemoryStore store{{.clock = clock, .on_event = [this](const Event& event) {
                       const std::lock_guard lock(mutex);
                       events.push_back(event);
                     }}};

  void misbehave() {
    eventually([&] { return !held; });
    if (failures_left == 0) return;
    --failures_left;
    throw std::runtime_error("the source is down");
  }

  Numbers::Config config(WriteMode mode = WriteMode::invalidate) {
    const auto load = [this](int id) {
      ++loads;
      misbehave();
      const std::lock_guard lock(mutex);
      return rows.try_emplace(id, 10 * id).first->second;
    };
    const auto save = [this](int id, int value) {
      ++saves_begun;
      misbehave();
      const std::lock_guard lock(mutex);
      saved.push_back(rows[id] = value);
    };
    return {.name = "n", .load = load, .refresh_after = 20s, .save = save, .write_mode = mode, .retry_delay = 1ms};
  }

  /// Leaves the background thread inside its save of this value.
  void hold_saving(Numbers& numbers, int id, int value) {
    held = true;
    numbers.put(id, value);
    REQUIRE(eventually([&] { return saves_begun == 1; }));
  }
};

}  // namespace

TEST_CASE_METHOD(World, "ReadThrough loads once, under its name and id", "[read through]") {
  Numbers first(store, config());
  CHECK(first.get(1) == 10);
  Numbers numbers = std::move(first);
  CHECK(numbers.get_many({2, 1, 2}) == Ints{20, 10, 20});
  CHECK(numbers.get_many({}).empty());
  CHECK(loads == 2);
  CHECK(store.read<int>("n:2") == 20);
  CHECK(numbers.erase(2));
  CHECK_FALSE(store.exists("n:2"));
}

TEST_CASE_METHOD(World, "load_many gets the missing ids, and returns a vector or a map", "[read through]") {
  std::vector<Ints> calls;
  Numbers echo(store, {.name = "echo", .load_many = [&](const Ints& ids) { return calls.emplace_back(ids); }});
  CHECK(echo.get(2) == 2);
  CHECK(echo.get_many({3, 2, 1, 3}) == Ints{3, 2, 1, 3});
  CHECK(calls == std::vector<Ints>{{2}, {3, 1}});

  const auto only_a = [](const std::vector<std::string>&) { return std::map<std::string, int>{{"a", 1}}; };
  ReadThrough<std::string, std::optional<int>> lenient(store, {.name = "lenient", .load_many = only_a});
  CHECK(lenient.get_many({"b", "a"}) == std::vector<std::optional<int>>{std::nullopt, 1});
  ReadThrough<std::string, int> strict(store, {.name = "strict", .load_many = only_a});
  CHECK_THROWS_AS(strict.get_many({"b", "a"}), BatchError);
  CHECK_THROWS_AS(strict.get("b"), BatchError);
  CHECK_FALSE(store.exists("strict:a"));
}

TEST_CASE_METHOD(World, "a ReadThrough that cannot work is refused", "[read through]") {
  Numbers::Config wrong = config(WriteMode::behind);
  SECTION("name") { wrong.name = ""; }
  SECTION("load") { wrong.load = nullptr; }
  SECTION("save") { wrong.save = nullptr; }
  SECTION("refresh_after") { wrong.refresh_after = 0s; }
  SECTION("max_pending") { wrong.max_pending = 0; }
  SECTION("save_attempts") { wrong.save_attempts = 0; }
  CHECK_THROWS_AS(Numbers(store, wrong), ConfigError);
  CHECK_THROWS_AS(Numbers(store, {.name = "n", .load = config().load}).put(1, 1), ConfigError);
}

TEST_CASE_METHOD(World, "put saves first, and then erases or stores", "[read through]") {
  const WriteMode mode = GENERATE(WriteMode::invalidate, WriteMode::through);
  Numbers numbers(store, config(mode));
  numbers.get(1);
  CHECK(numbers.put(1, 11));
  CHECK(numbers.put(1, 12));
  CHECK(saved == Ints{11, 12});
  CHECK(store.exists("n:1") == (mode == WriteMode::through));
  CHECK(numbers.get(1) == 12);

  failures_left = 1;
  CHECK_THROWS_WITH(numbers.put(1, 13), "the source is down");
  CHECK_FALSE(store.exists("n:1"));
}

TEST_CASE_METHOD(World, "put saves through a cache outage, and the old value never returns", "[read through]") {
  Numbers numbers(store, config(GENERATE(WriteMode::invalidate, WriteMode::through, WriteMode::behind)));
  numbers.get(1);
  store.set_available(false);
  CHECK(numbers.put(1, 11).failed());
  CHECK(numbers.flush());
  CHECK(saved == Ints{11});
  store.set_available(true);
  CHECK(numbers.get(1) == 11);
}

TEST_CASE_METHOD(World, "a failed refresh is reported, keeps the value, and is tried again after a rest",
                 "[read through]") {
  Numbers numbers(store, config());
  numbers.get(1);
  rows[1] = 11;
  clock->advance(20s);
  failures_left = 1;
  CHECK(numbers.get(1) == 10);
  numbers.flush();
  REQUIRE(events.size() == 1);
  CHECK(events[0].kind == Event::Kind::load_error);
  CHECK(events[0].key == "n:1");
  CHECK(store.read<int>("n:1") == 10);
  numbers.get(1);
  numbers.flush();
  CHECK(loads == 2);
  clock->advance(5s);
  numbers.get(1);
  numbers.flush();
  CHECK(numbers.get(1) == 11);
}

TEST_CASE_METHOD(World, "destruction waits for saves and refreshes", "[read through]") {
  {
    Numbers numbers(store, config(WriteMode::behind));
    numbers.get_many({1, 2});
    clock->advance(20s);
    numbers.get_many({1, 2});
    for (int id = 3; id < 53; ++id) numbers.put(id, id);
  }
  CHECK(loads == 4);
  CHECK(saved.size() == 50);
}

TEST_CASE_METHOD(World, "behind saves each id's latest value, and reads it meanwhile", "[write behind]") {
  Numbers numbers(store, config(WriteMode::behind));
  numbers.get(3);
  hold_saving(numbers, 1, 11);
  for (const int value : {21, 22, 23}) numbers.put(2, value);
  numbers.put(1, 12);
  CHECK(store.read<int>("n:2") == 23);
  store.erase_multi({"n:1", "n:2"});
  CHECK(numbers.get(1) == 12);
  CHECK(numbers.get_many({2, 3, 1}) == Ints{23, 30, 12});
  held = false;
  CHECK(numbers.flush());
  CHECK(saved == Ints{11, 23, 12});
  CHECK(store.read_multi<int>({"n:1", "n:2"}) == std::vector<std::optional<int>>{12, 23});
}

TEST_CASE_METHOD(World, "saving an older value leaves a later put's in the cache", "[write behind]") {
  std::optional<int> cached_meanwhile;
  auto settings = config(WriteMode::behind);
  settings.save = [&, save = settings.save](int id, int value) {
    if (id == 2) cached_meanwhile = store.read<int>("n:1");
    save(id, value);
  };
  Numbers numbers(store, settings);
  hold_saving(numbers, 1, 11);
  numbers.put(2, 21);
  numbers.put(1, 12);
  held = false;
  CHECK(numbers.flush());
  CHECK(saved == Ints{11, 21, 12});
  CHECK(cached_meanwhile == 12);
}

TEST_CASE_METHOD(World, "a save that runs during destruction can still ask for a refresh", "[write behind]") {
  Numbers* self = nullptr;
  auto settings = config(WriteMode::behind);
  settings.save = [&, save = settings.save](int id, int value) {
    if (id == 50) self->get(0);
    save(id, value);
  };
  {
    Numbers numbers(store, settings);
    self = &numbers;
    numbers.get(0);
    clock->advance(20s);
    for (int id = 1; id <= 50; ++id) numbers.put(id, id);
  }
  CHECK(saved.size() == 50);
  CHECK(loads == 2);
}

TEST_CASE_METHOD(World, "a process that can start no thread still gets through an outage", "[read through]") {
  const test::Finished child = test::run_forked([&] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    pthread_setattr_default_np(&impossible);

    Numbers numbers(store, config(WriteMode::behind));
    store.write("n:1", 5);
    store.set_available(false);
    if (!numbers.erase(1).failed() || numbers.get_many({2, 3, 4}) != Ints{20, 30, 40}) return 2;
    store.set_available(true);
    if (numbers.get(1) != 10) return 3;
    clock->advance(20s);
    if (numbers.get(1) != 10 || !numbers.flush()) return 4;
    try {
      numbers.put(1, 11);
      return 5;
    } catch (const std::runtime_error&) {
      return numbers.get(1) == 10 ? 0 : 6;
    }
  });
  CHECK(child.exit_code == 0);
}

TEST_CASE_METHOD(World, "a full queue blocks a put of another id", "[write behind]") {
  Numbers::Config small = config(WriteMode::behind);
  small.max_pending = 2;
  Numbers numbers(store, small);
  hold_saving(numbers, 1, 11);
  numbers.put(2, 21);
  numbers.put(2, 22);
  auto third = std::async(std::launch::async, [&] { return numbers.put(3, 31); });
  CHECK(third.wait_for(20ms) == std::future_status::timeout);
  held = false;
  CHECK(third.get());
  numbers.flush();
  CHECK(saved == Ints{11, 22, 31});
}

TEST_CASE_METHOD(World, "a save is retried, and at last reported and erased", "[write behind]") {
  Numbers numbers(store, config(WriteMode::behind));
  failures_left = 4;
  numbers.put(1, 11);
  CHECK(numbers.flush());
  CHECK(events.empty());

  failures_left = 5;
  numbers.put(1, 12);
  CHECK_THAT(numbers.flush().error(), Catch::Matchers::EndsWith("the source is down"));
  REQUIRE(events.size() == 1);
  CHECK(events[0].kind == Event::Kind::save_error);
  CHECK(events[0].key == "n:1");
  CHECK_FALSE(store.exists("n:1"));
  CHECK(numbers.get(1) == 11);
  CHECK(numbers.flush());
}

TEST_CASE_METHOD(World, "a value put while an older one fails gets attempts of its own", "[write behind]") {
  {
    Numbers numbers(store, config(WriteMode::behind));
    failures_left = 7;
    hold_saving(numbers, 1, 11);
    numbers.put(1, 12);
    held = false;
  }
  CHECK(saved == Ints{12});
}

TEST_CASE_METHOD(World, "flush ends though its id never stops changing", "[write behind]") {
  std::atomic<bool> changing = true;
  Numbers::Config restless = config(WriteMode::behind);
  Numbers* self = nullptr;
  restless.save = [&](int id, int value) {
    if (changing) self->put(id, value + 1);
    ++saves_begun;
  };
  Numbers numbers(store, restless);
  self = &numbers;
  numbers.put(1, 0);
  CHECK(numbers.flush());
  CHECK(saves_begun > 0);
  changing = false;
  numbers.flush();
}

TEST_CASE_METHOD(World, "after a fork each side saves its own writes", "[write behind]") {
  Numbers numbers(store, config(WriteMode::behind));
  hold_saving(numbers, 1, 11);
  numbers.put(2, 21);
  const test::Finished child = test::run_forked([&] {
    held = false;
    numbers.put(3, 31);
    numbers.get(4);
    clock->advance(20s);
    numbers.get(4);
    return numbers.flush() && saved == Ints{31} && loads == 2 ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
  held = false;
  CHECK(numbers.flush());
  CHECK(saved == Ints{11, 21});
}

}  // namespace cachestore
