#include <cmath>
#include <limits>

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"

namespace cachestore {
namespace {

using Texts = std::vector<std::string>;

template <class To, class From>
std::optional<To> reread(const From& value, bool raw = false) {
  std::string buffer;
  std::optional<To> out;
  detail::decode_payload(detail::encode_payload(value, raw, buffer), out);
  return out;
}

template <class T>
bool survives(const T& value, bool raw = false) {
  const auto out = reread<T>(value, raw);
  return out.has_value() && *out == value;
}

}  // namespace

TEMPLATE_TEST_CASE("numbers survive to the ends of their range", "[codec]", char, std::int8_t, std::uint16_t, int,
                   std::int64_t, std::uint64_t, float, double, long double) {
  using Limits = std::numeric_limits<TestType>;
  const std::vector<TestType> numbers{Limits::lowest(), Limits::min(), Limits::max(), 0, static_cast<TestType>(0.1L)};
  CHECK(survives(numbers));
  for (const bool raw : {false, true}) {
    for (const TestType number : numbers) CHECK(survives(number, raw));
  }
}

TEST_CASE("special floating values survive", "[codec]") {
  CHECK(survives(-std::numeric_limits<double>::infinity()));
  CHECK(survives(std::numeric_limits<double>::denorm_min()));
  CHECK(std::signbit(reread<double>(-0.0).value()));
  CHECK(std::isnan(reread<float>(std::nanf("")).value()));
}

TEST_CASE("a number reads only as a type that holds it", "[codec]") {
  CHECK(reread<std::uint8_t>(255) == 255);
  CHECK(reread<float>(0.5) == 0.5F);
  CHECK(reread<std::vector<std::int64_t>>(std::vector<std::int8_t>{-1, 2}) == std::vector<std::int64_t>{-1, 2});
  CHECK_FALSE(reread<std::uint8_t>(256));
  CHECK_FALSE(reread<std::uint64_t>(-1));
  CHECK_FALSE(reread<std::int64_t>(std::numeric_limits<std::uint64_t>::max()));
  CHECK_FALSE(reread<int>(19.99));
  CHECK_FALSE(reread<float>(1e300));
  CHECK_FALSE(reread<float>(0.1 + 0.2));
  CHECK_FALSE(reread<bool>(1));
  CHECK_FALSE(reread<std::string>(1));
  CHECK_FALSE(reread<std::vector<std::uint8_t>>(std::vector{1, 300}));
  CHECK_FALSE(reread<std::vector<unsigned>>(std::vector{-1}));
  CHECK_FALSE(reread<std::vector<int>>(Texts{"1"}));
}

TEST_CASE("containers nest", "[codec]") {
  const bool raw = GENERATE(false, true);
  CHECK(survives(std::vector<Texts>{{}, {""}, {"a", "b,\"]"}}, raw));
  CHECK(survives(std::vector<bool>{true, false}, raw));
  CHECK(survives(std::vector<std::optional<std::string>>{std::nullopt, "", "null"}, raw));
  CHECK(survives(std::vector<Fields>{{}, {{"a", ""}}}, raw));
  CHECK(survives(std::optional<Texts>(std::in_place), raw));
}

TEST_CASE("an optional of an optional keeps which one is empty", "[codec]") {
  using Nested = std::optional<std::optional<int>>;
  CHECK(survives(Nested()));
  CHECK(survives(Nested(std::in_place)));
  CHECK(survives(Nested(std::in_place, 1)));
}

TEST_CASE("a length in damaged bytes is not trusted", "[codec]") {
  const std::string list = Codec<Texts>::encode({"some text"});
  for (std::size_t size = 3; size < list.size(); ++size) CHECK_FALSE(Codec<Texts>::decode(list.substr(0, size)));
  CHECK_FALSE(Codec<Texts>::decode(list.substr(0, 2) + "\xFF\xFF\xFF\xFFx"));
  const std::string fields = Codec<Fields>::encode({{"name", "Ada"}});
  for (std::size_t size = 1; size < fields.size(); ++size) CHECK_FALSE(Codec<Fields>::decode(fields.substr(0, size)));
  CHECK_FALSE(Codec<std::vector<int>>::decode(Codec<std::vector<int>>::encode({1}) + 'x'));
}

TEST_CASE("what JSON cannot say is refused as a raw container", "[codec]") {
  CHECK_THROWS(reread<Texts>(Texts{"\xFF"}, true));
  CHECK_THROWS(reread<std::vector<double>>(std::vector{std::nan("")}, true));
  CHECK_THROWS(reread<std::optional<std::string>>(std::optional<std::string>("null"), true));
}

}  // namespace cachestore
