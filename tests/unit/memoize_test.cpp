#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"

namespace cachestore {
namespace {

int twice(int number) { return 2 * number; }

}  // namespace

TEST_CASE("memoize takes any callable", "[memoize]") {
  MemoryStore store;
  CHECK(memoize(store, "function", twice)(4) == 8);
  CHECK(memoize(store, "generic", [](const auto& text) { return text; })("a:b") == "a:b");
  CHECK(memoize(store, "move-only", [held = std::make_unique<int>(7)] { return *held; })() == 7);
  CHECK(memoize(store, "mutable", [count = 0](const char*) mutable { return ++count; })("x") == 1);
  CHECK(store.read<int>("function:4") == 8);
  CHECK(store.read("generic:a%3Ab") == "a:b");
  CHECK(store.read<int>("move-only") == 7);
  CHECK_THROWS_AS(memoize(store, "", twice), ConfigError);
}

TEST_CASE("arguments make their key as the function sees them", "[memoize]") {
  MemoryStore store;
  const auto flag = memoize(store, "flag", [](bool on, const std::string& text) { return on ? text : ""; });
  CHECK(flag(1, std::string("text")) == "text");
  CHECK(flag.erase(true, "text"));
  STATIC_REQUIRE_FALSE(std::invocable<decltype(flag), bool>);
}

TEST_CASE("memoize works on a store whose default is raw", "[memoize]") {
  MemoryStore store({.defaults = {.raw = true}});
  int calls = 0;
  const auto count = memoize(store, "count", [&] { return ++calls; });
  CHECK(count() == 1);
  CHECK(count() == 1);
  CHECK(count.clear());
  CHECK(count() == 2);
}

TEST_CASE("raw memoized results are cleared by their keys", "[memoize]") {
  MemoryStore store;
  const auto star = memoize(store, "a*", {.raw = true}, twice);
  const auto other = memoize(store, "ab", {.raw = true}, twice);
  star(1);
  other(1);
  CHECK(store.read("a*:1", {.raw = true}) == "2");
  CHECK(star.clear());
  CHECK_FALSE(store.exists("a*:1", {.raw = true}));
  CHECK(store.exists("ab:1", {.raw = true}));
}

}  // namespace cachestore
