#include "entry/glob.hpp"

#include "support/catch.hpp"

namespace cachestore::detail {

TEST_CASE("a glob matches whole keys, byte by byte", "[glob]") {
  const auto [pattern, match, other] = GENERATE(table<std::string, std::string, std::string>({
      {"user:*", "user:", "users:1"},
      {"*:name", "user:1:name", "user:name:1"},
      {"a*b*c", "abbcbc", "abcb"},
      {"a?c", "a\nc", "ac"},
      {"[a-c]", "b", "d"},
      {"[c-a]", "b", "-"},
      {"[^a]", "b", "a"},
      {"[!a]", "!", "a"},
      {"[a-]", "-", "b"},
      {"[\\]]", "]", "\\"},
      {"\\*", "*", "a"},
      {"[\x80-\xFF]", "\xC5", "a"},
  }));
  CAPTURE(pattern);
  CHECK(Glob(pattern).matches(match));
  CHECK_FALSE(Glob(pattern).matches(other));
}

TEST_CASE("a glob's literal prefix ends at its first choice", "[glob]") {
  CHECK(Glob("a\\*b?c").literal_prefix() == "a*b");
  CHECK(Glob("*a").literal_prefix().empty());
}

TEST_CASE("an unfinished or overlong glob is refused", "[glob]") {
  const std::string pattern = GENERATE(as<std::string>(), "[", "[a-", "a\\", std::string(Glob::max_size + 1, 'a'));
  CHECK_THROWS_AS(Glob(pattern), std::invalid_argument);
}

TEST_CASE("many stars do not make a glob try every split", "[glob]") {
  std::string pattern;
  for (int i = 0; i < 100; ++i) pattern += "*a";
  CHECK_FALSE(Glob(pattern + 'b').matches(std::string(10'000, 'a')));
}

}  // namespace cachestore::detail
