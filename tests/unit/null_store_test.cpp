#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"

namespace cachestore {

TEST_CASE("the null store keeps nothing, and never fails", "[null]") {
  const auto store = open("null://");
  const Options options = GENERATE(Options{}, Options{.tags = {"t"}}, Options{.raw = true});
  int loads = 0;
  const auto load = [&] { return ++loads; };
  CHECK(store->fetch("k", options, load) == 1);
  CHECK(store->fetch("k", options, load) == 2);
  CHECK(store->fetch_multi({"a", "b"}, options, [](const auto& keys) { return keys; })[1] == "b");
  CHECK_FALSE(store->write("k", "v", options).failed());
  CHECK_FALSE(store->read("k", options));
  CHECK_FALSE(store->inspect("k", options));
  CHECK_FALSE(store->touch("k", Millis(1), options));
  CHECK_FALSE(store->erase("k", options));
  CHECK(store->increment("n", options) == 1);
  CHECK(store->increment("n", options) == 1);
  CHECK(store->invalidate_tag("t"));
  CHECK_FALSE(store->erase_matched("*").failed());
  CHECK(store->clear());
  CHECK(store->ping());
  CHECK(store->stats().errors == 0);
  CHECK_THROWS_AS(store->read(""), std::invalid_argument);
}

}  // namespace cachestore
