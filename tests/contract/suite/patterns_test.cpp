#include "fixture.hpp"

namespace cachestore::contract {

using Names = ReadThrough<int, std::string>;

TEST_CASE("memoize caches by arguments, and clears its own results everywhere", "[patterns]") {
  Fixture t;
  int calls = 0;
  const auto compute = [&](int limit, const std::string& topic) { return key(topic, limit, ++calls); };
  const auto top = memoize(t.a, "top", {.expires_in = 60s}, compute);
  const auto elsewhere = memoize(t.b, "top", {.expires_in = 60s}, compute);
  const auto other = memoize(t.a, "topical", compute);
  CHECK(top(5, "c") == "c:5:1");
  CHECK(top(6, "c") == "c:6:2");
  CHECK(other(5, "c") == "c:5:3");
  CHECK(elsewhere(5, "c") == "c:5:1");
  CHECK(t.a.read("top:5:c") == "c:5:1");
  CHECK(top.erase(5, "c"));
  CHECK(top(5, "c") == "c:5:4");
  CHECK(top(6, "c") == "c:6:2");
  CHECK(elsewhere.clear());
  CHECK(t.both_read("top:6:c", std::nullopt));
  CHECK(top(6, "c") == "c:6:5");
  t.advance(60s);
  CHECK(top(6, "c") == "c:6:6");
  CHECK(other(5, "c") == "c:5:3");
}

TEST_CASE("one refresh runs across all stores, while the old value is served", "[patterns]") {
  Fixture t;
  std::atomic<int> loads = 0;
  Gate finish;
  const Names::Config config{.name = "user",
                             .options = {.expires_in = 60s, .lock_ttl = patience},
                             .load =
                                 [&](int) {
                                   const int load = ++loads;
                                   if (load > 1) finish.wait();
                                   return std::to_string(load);
                                 },
                             .refresh_after = 20s};
  Names here(t.a, config);
  Names there(t.b, config);
  CHECK(here.get(1) == "1");
  t.advance(20s);
  CHECK(here.get(1) == "1");
  CHECK(eventually([&] { return loads == 2; }));
  CHECK(there.get_many({1}) == Texts{"1"});
  CHECK(there.flush());
  finish.open();
  CHECK(here.flush());
  CHECK(loads == 2);
  CHECK(t.both_read("user:1", "2"));
}

TEST_CASE("a refresh does not undo an erase", "[patterns]") {
  Fixture t;
  const auto load = [&](int) {
    t.b.erase("user:1");
    return "outdated";
  };
  Names names(t.a, {.name = "user", .load = load, .refresh_after = 20s});
  t.a.write("user:1", "old", {.refresh_after = 20s});
  t.advance(20s);
  CHECK(names.get(1) == "old");
  names.flush();
  CHECK(t.both_read("user:1", std::nullopt));
}

TEST_CASE("racing puts never leave the cache disagreeing with the source", "[patterns]") {
  Fixture t;
  constexpr int ids = 20;
  std::vector<std::atomic<int>> source(ids);
  const auto row = [&](int id) -> std::atomic<int>& { return source[static_cast<std::size_t>(id)]; };
  const Names::Config config{.name = "user",
                             .load = [&](int id) { return std::to_string(row(id)); },
                             .save =
                                 [&](int id, const std::string& value) {
                                   row(id) = std::stoi(value);
                                   std::this_thread::yield();
                                 },
                             .write_mode = GENERATE(WriteMode::invalidate, WriteMode::through, WriteMode::behind)};
  Names here(t.a, config);
  Names there(t.b, config);
  in_parallel(6, [&](int thread) {
    Names& names = thread % 2 == 0 ? here : there;
    for (int id = 0; id < ids; ++id) {
      names.get(id);
      names.put(id, std::to_string(thread + 1));
    }
  });
  CHECK(here.flush());
  CHECK(there.flush());
  for (int id = 0; id < ids; ++id) {
    CAPTURE(id);
    CHECK(row(id) > 0);
    CHECK(t.settles([&] { return here.get(id) == std::to_string(row(id)) && there.get(id) == here.get(id); }));
  }
}

}  // namespace cachestore::contract
