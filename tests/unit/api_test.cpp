// Keys, durations, and the mistakes that must not compile.

#include <cmath>

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"

namespace cachestore {
namespace {

using namespace std::chrono_literals;

struct Article {
  int id;
  [[nodiscard]] std::string cache_key() const { return "article:" + std::to_string(id); }
};

struct Opaque {};
enum class Size : char { small = 3 };

template <class F>
concept Fetches = requires(CacheStore& store, F block) { store.fetch("k", block); };
template <class F>
concept FetchesBatch = requires(CacheStore& store, F block) { store.fetch_multi({"a", "b"}, block); };
template <class T>
concept Writes = requires(CacheStore& store, T value) { store.write("k", value); };
template <class T>
concept Reads = requires(CacheStore& store) { store.read<T>("k"); };
template <class T>
concept ErasesPair = requires(CacheStore& store, T text) { store.erase({text, text}); };
template <class T>
concept TakesKey = requires(CacheStore& store, T key) { store.erase(key); };
template <class T>
concept TakesLifetime = requires(CacheStore& store, T life) { store.write("k", "v", life); };
template <class T>
concept Increments = requires(CacheStore& store, T by) { store.increment("k", by); };

}  // namespace

TEST_CASE("key joins its parts, and keeps different parts apart", "[key]") {
  CHECK(key("user", 42) == "user:42");
  CHECK(key("a:b", "c") == "a%3Ab:c");
  CHECK(key("a%3Ab", "c") == "a%253Ab:c");
  CHECK(key("a", "", "b") == "a::b");
  CHECK(key(std::string("s"), std::string_view("v"), 'c', ':') == "s:v:c:%3A");
  CHECK(key(-1, std::uint8_t{65}, 0.1, true, Size::small) == "-1:65:0.1:true:3");
  CHECK(key("page", Article{7}) == "page:article%3A7");
  CHECK_THROWS_AS(key(static_cast<const char*>(nullptr)), std::invalid_argument);
}

TEST_CASE("a duration is whole milliseconds, never rounded to nothing", "[duration]") {
  CHECK(Duration(1.5s).millis() == 1500ms);
  CHECK(Duration(1.1s).millis() == 1100ms);
  CHECK(Duration(1500us).millis() == 2ms);
  CHECK(Duration(1ns).millis() == 1ms);
  CHECK(Duration(-1ns).millis() == -1ms);
  CHECK(Duration(0s).millis() == 0ms);
  CHECK_THROWS_AS(Duration(std::chrono::duration<double>(std::nan(""))), std::invalid_argument);
}

TEST_CASE("a huge duration is never", "[duration]") {
  CHECK(Duration(never).millis() == never);
  CHECK(Duration(std::chrono::hours::max()).millis() == never);
  CHECK(Duration(std::chrono::nanoseconds::max()).millis() == never);
  CHECK(Duration(std::chrono::duration<double>(HUGE_VAL)).millis() == never);
  CHECK(Duration(std::chrono::hours::min()).millis() < 0ms);
}

TEST_CASE("braces make tags, not an iterator pair", "[options]") {
  CHECK(Options{.tags = {"a", "b"}}.tags == std::vector<std::string>{"a", "b"});
  CHECK(Options{.tags = {std::string("a")}}.tags == std::vector<std::string>{"a"});
}

TEST_CASE("mistakes do not compile", "[concepts]") {
  STATIC_REQUIRE(Fetches<const char* (*)()>);
  STATIC_REQUIRE(Fetches<int (*)(Fill&)>);
  STATIC_REQUIRE_FALSE(Fetches<void (*)()>);
  STATIC_REQUIRE_FALSE(Fetches<Opaque (*)()>);
  STATIC_REQUIRE_FALSE(Fetches<int (*)(int)>);
  STATIC_REQUIRE(FetchesBatch<std::vector<int> (*)(const std::vector<std::string>&)>);
  STATIC_REQUIRE_FALSE(FetchesBatch<int (*)(const std::vector<std::string>&)>);
  STATIC_REQUIRE(Writes<std::string_view>);
  STATIC_REQUIRE_FALSE(Writes<int*>);
  STATIC_REQUIRE_FALSE(Writes<std::vector<Opaque>>);
  STATIC_REQUIRE(Reads<std::optional<int>>);
  STATIC_REQUIRE_FALSE(Reads<std::string_view>);
  STATIC_REQUIRE_FALSE(ErasesPair<const char*>);
  STATIC_REQUIRE(TakesKey<const char*>);
  STATIC_REQUIRE_FALSE(TakesKey<std::nullptr_t>);
  STATIC_REQUIRE_FALSE(TakesKey<int>);
  STATIC_REQUIRE(TakesLifetime<std::chrono::seconds>);
  STATIC_REQUIRE_FALSE(TakesLifetime<int>);
  STATIC_REQUIRE(Increments<short>);
  STATIC_REQUIRE_FALSE(Increments<double>);
  STATIC_REQUIRE_FALSE(Increments<bool>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<Outcome, bool>);
  STATIC_REQUIRE_FALSE(KeyPart<Opaque>);
  STATIC_REQUIRE_FALSE(Identifier<std::string_view>);
  STATIC_REQUIRE(std::is_abstract_v<CacheStore>);
}

}  // namespace cachestore
