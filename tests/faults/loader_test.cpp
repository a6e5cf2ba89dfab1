#include <csignal>

#include "faults/stage.hpp"

namespace cachestore::test {
namespace {

/// Another process that fetches "k", and is stopped inside its block when this returns.
Process stopped_loader(Stage& stage, const Options& options) {
  Process loader([&] {
    const auto value = open(stage.url())->fetch("k", options, [] {
      std::puts("loading");
      std::fflush(stdout);
      std::raise(SIGSTOP);
      return "the loader's";
    });
    return value == "the loader's" ? 0 : 1;
  });
  REQUIRE(eventually([&] { return !loader.out().empty(); }));
  return loader;
}

Finished let_finish(Process& loader) {
  eventually([&] {
    loader.resume();
    return !loader.running();
  });
  return loader.wait();
}

}  // namespace

TEST_CASE("a key whose loader was killed is loaded again after lock_ttl") {
  Stage stage(GENERATE(setups()));
  const Options options{.lock_ttl = 200ms, .wait_timeout = 1h, .raw = GENERATE(false, true)};
  const auto began = std::chrono::steady_clock::now();
  stopped_loader(stage, options).kill();
  CHECK(stage.store->fetch("k", options, returning("taken over")) == "taken over");
  CHECK(std::chrono::steady_clock::now() - began >= 190ms);
  CHECK(stage.peer->read("k", options) == "taken over");
}

TEST_CASE("a loader that was stopped keeps its value, and does not replace a later one") {
  Stage stage(GENERATE(setups()));
  const Options options{.lock_ttl = 100ms};
  Process loader = stopped_loader(stage, options);
  CHECK(stage.store->fetch("k", options, returning("taken over")) == "taken over");
  CHECK(let_finish(loader).exit_code == 0);
  CHECK(stage.peer->read("k") == "taken over");
}

TEST_CASE("a loader that was stopped does not undo an erase") {
  Stage stage(GENERATE(setups()));
  const Options options{.raw = GENERATE(false, true)};
  Process loader = stopped_loader(stage, options);
  CHECK_FALSE(stage.store->erase("k").failed());
  CHECK(let_finish(loader).exit_code == 0);
  CHECK_FALSE(stage.peer->exists("k", options));
}

TEST_CASE("the old value is served while a killed loader's extension lasts") {
  Stage stage(GENERATE(setups()));
  const Options options{.expires_in = 1h, .race_condition_ttl = 1h};
  stage.peer->write("k", "old", options);
  stage.peer->expire("k");
  stopped_loader(stage, options).kill();
  CHECK(stage.store->fetch("k", options, returning("loaded again")) == "old");
}

}  // namespace cachestore::test
