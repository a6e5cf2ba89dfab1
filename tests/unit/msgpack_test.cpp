#include <unordered_set>

#include <cachestore/cachestore.hpp>
#include <cachestore/msgpack.hpp>

#include "support/catch.hpp"

namespace {

struct Point {
  int x;
  std::uint8_t y;
  bool operator==(const Point&) const = default;
  MSGPACK_DEFINE(x, y)
};

struct Route {
  std::string name;
  std::vector<Point> points;
  bool operator==(const Route&) const = default;
  MSGPACK_DEFINE_MAP(name, points)
};

struct SizeHash {
  std::size_t operator()(const std::vector<int>& list) const { return list.size(); }
};

template <class T, class From>
std::optional<T> read_as(const From& value) {
  try {
    return cachestore::MsgpackCodec<T>::decode(cachestore::MsgpackCodec<From>::encode(value));
  } catch (const msgpack::type_error&) {
    return std::nullopt;
  }
}

}  // namespace

template <>
struct cachestore::Codec<Route> : cachestore::MsgpackCodec<Route> {};

namespace cachestore {

using namespace std::string_literals;
using Lists = std::map<std::string, std::vector<std::vector<int>>>;

TEST_CASE("a MessagePack type comes back from a store", "[msgpack]") {
  MemoryStore store;
  const Route route{"\xFF", {{-1, 2}, {3, 4}}};
  const Options options{.raw = GENERATE(false, true)};
  CHECK(store.write("k", route, options));
  CHECK(store.read<Route>("k", options) == route);
  store.write("k", "text", options);
  CHECK_FALSE(store.read<Route>("k", options));
}

TEST_CASE("MessagePack that lacks a field is a miss, and an extra one is not", "[msgpack]") {
  CHECK(read_as<Point>(std::vector{1, 2, 3}) == Point{1, 2});
  CHECK_FALSE(read_as<Point>(std::vector{1}));
  CHECK_FALSE(read_as<Point>(std::vector{1, 300}));
  CHECK_FALSE(read_as<std::vector<Point>>(std::vector<std::vector<int>>{{1, 2, 3}, {1}}));
  CHECK_FALSE(read_as<Route>(Lists{{"points", {}}}));
  CHECK_FALSE(read_as<Route>(Lists{{"points", {}}, {"nick", {}}}));
}

TEST_CASE("unordered containers may come back in another order", "[msgpack]") {
  const std::unordered_set<std::vector<int>, SizeHash> lists{{1}, {1, 2}, {1, 2, 3}};
  CHECK(read_as<std::remove_const_t<decltype(lists)>>(lists) == lists);
}

TEST_CASE("damaged MessagePack is a miss, whatever lengths it claims", "[msgpack]") {
  const std::string bytes = Codec<Route>::encode({"a", {{1, 2}}});
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(Codec<Route>::decode(bytes.substr(0, size)));
  CHECK_FALSE(Codec<Route>::decode(bytes + '\0'));
  for (const char marker : {'\xDD', '\xDF', '\xDB', '\xC6', '\xC9', '\xC1'}) {
    CHECK_FALSE(Codec<Route>::decode(marker + "\xFF\xFF\xFF\xFF\x01"s));
  }
  CHECK_FALSE(Codec<Route>::decode(std::string(200'000, '\x91') + '\x01'));
}

}  // namespace cachestore
