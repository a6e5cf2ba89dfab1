#include <cmath>
#include <set>
#include <unordered_map>

#include <cachestore/cachestore.hpp>
#include <cachestore/json.hpp>

#include "support/catch.hpp"

namespace cachestore {
namespace {

using nlohmann::json;

struct User {
  int id = 0;
  std::string name;
  std::optional<std::string> email;
  bool operator==(const User&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, id, name, email)

template <class T>
struct Box {
  T value{};
  friend void to_json(json& out, const Box& box) { out = {{"value", box.value}}; }
  friend void from_json(const json& in, Box& box) { in.at("value").get_to(box.value); }
};

/// Writes a field that it does not read.
struct Lossy {
  int kept = 0;
  int scratch = 0;
  friend void to_json(json& out, const Lossy& lossy) { out = {{"kept", lossy.kept}, {"scratch", lossy.scratch}}; }
  friend void from_json(const json& in, Lossy& lossy) { in.at("kept").get_to(lossy.kept); }
};

struct Opaque {};

template <class T>
std::optional<T> read_as(const std::string& document) {
  MemoryStore store;
  store.write("k", document, {.raw = true});
  return store.read<T>("k", {.raw = true});
}

template <class T>
bool fits(const std::string& value) {
  return read_as<Box<T>>(R"({"extra": 0.5, "value": )" + value + "}").has_value();
}

}  // namespace

TEST_CASE("what nlohmann/json converts is cacheable, unless it would dangle", "[json]") {
  STATIC_REQUIRE(Cacheable<std::map<int, std::optional<User>>>);
  STATIC_REQUIRE(detail::kind_of<std::vector<User>>() == ValueKind::list);
  STATIC_REQUIRE(detail::kind_of<std::string>() == ValueKind::text);
  STATIC_REQUIRE_FALSE(Cacheable<Opaque>);
  STATIC_REQUIRE_FALSE(Cacheable<std::optional<Opaque>>);
  STATIC_REQUIRE_FALSE(Cacheable<const char*>);
  STATIC_REQUIRE_FALSE(Cacheable<std::vector<std::string_view>>);
  STATIC_REQUIRE_FALSE(Cacheable<std::map<int, std::string_view>>);

  MemoryStore store;
  const std::vector<User> users{{1, "Ada", "ada@example.org"}, {2, "", std::nullopt}};
  store.write("users", users);
  CHECK(store.read<std::vector<User>>("users") == users);
  CHECK(store.fetch("text", [] { return "literal"; }) == "literal");
}

TEST_CASE("documents themselves are cacheable", "[json]") {
  MemoryStore store;
  for (const json& document : {json{{"a", {1, nullptr}}}, json("text"), json(), json::array({1})}) {
    store.write("k", document);
    CHECK(store.read<json>("k").value().dump() == document.dump());
    CHECK(store.fetch("k", [] { return json(0); }).dump() == document.dump());
    CHECK(store.fetch_multi({"k", "k"}, [](const auto&) { return std::vector<json>(); })[1].dump() == document.dump());
  }
  store.write("k", nlohmann::ordered_json{{"z", 1}, {"a", 2}});
  CHECK(store.read<nlohmann::ordered_json>("k").value().dump() == R"({"z":1,"a":2})");
}

TEST_CASE("a missing field is a miss, and an extra one is not", "[json]") {
  CHECK(read_as<User>(R"({"id": 1, "name": "Ada", "email": null, "age": 36})") == User{1, "Ada", std::nullopt});
  CHECK_FALSE(read_as<User>(R"({"id": 1, "email": null})"));
  CHECK_FALSE(read_as<User>(R"({"id": "1", "name": "Ada", "email": null})"));
  CHECK_FALSE(read_as<User>(R"({"id": 1, "name": "Ada", "email": null} trailing)"));
}

TEST_CASE("a number that does not fit its field is a miss", "[json]") {
  CHECK_FALSE(fits<std::uint8_t>("300"));
  CHECK_FALSE(fits<std::uint8_t>("256"));
  CHECK_FALSE(fits<int>("19.99"));
  CHECK_FALSE(fits<int>("true"));
  CHECK_FALSE(fits<int>("4294967296"));
  CHECK_FALSE(fits<unsigned>("-1"));
  CHECK_FALSE(fits<std::uint64_t>("-1"));
  CHECK_FALSE(fits<std::int64_t>("18446744073709551615"));
  CHECK_FALSE(fits<float>("1e300"));
  CHECK_FALSE(fits<std::optional<std::int8_t>>("200"));
  CHECK_FALSE(fits<std::vector<Box<std::uint8_t>>>(R"([{"value": 44}, {"value": 300}])"));
  CHECK_FALSE(fits<std::set<std::uint8_t>>("[100, 300, 44]"));
  CHECK_FALSE(fits<std::pair<std::uint8_t, int>>("[300, 300]"));
}

TEST_CASE("a number that fits is a hit, in any order and spelling", "[json]") {
  CHECK(fits<std::uint8_t>("255"));
  CHECK(fits<int>("2.0"));
  CHECK(fits<double>("2"));
  CHECK(fits<float>("0.1"));
  CHECK(fits<std::uint64_t>("18446744073709551615"));
  CHECK(fits<std::pair<int, float>>("[1, 0.1]"));
  CHECK(fits<std::set<int>>("[257, 1, 513]"));
  CHECK(fits<std::unordered_map<int, Box<int>>>(R"([[1, {"value": 257, "x": 1}], [257, {"value": 1}]])"));
  CHECK(Codec<Lossy>::decode(Codec<Lossy>::encode({1, 5})).value().scratch == 0);
}

TEST_CASE("what JSON cannot hold is not stored", "[json]") {
  MemoryStore store;
  CHECK(store.write("k", Box<double>{std::nan("")}).failed());
  CHECK(store.write("k", Box<std::vector<float>>{{HUGE_VALF}}).failed());
  CHECK(store.write("k", User{1, "\xFF", std::nullopt}).failed());
  CHECK(store.write("k", json::parse(std::string(2000, '[') + std::string(2000, ']'))).failed());
  CHECK_FALSE(store.exists("k"));
}

TEST_CASE("a document nested too deeply is a miss", "[json]") {
  CHECK_FALSE(read_as<json>(std::string(200'000, '[') + std::string(200'000, ']')).has_value());
}

}  // namespace cachestore
