#include "fuzz/properties.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace {

/// The fuzzer's dictionary: a quoted word a line, with `\\`, `\"` and `\xAB`.
std::vector<std::string> words_of(const std::string& target) {
  std::ifstream file(CACHESTORE_DICTIONARIES "/" + target + ".dict");
  std::vector<std::string> words;
  for (std::string line; std::getline(file, line);) {
    std::string& word = words.emplace_back();
    for (std::size_t at = 1; at + 1 < line.size(); ++at) {
      const bool is_escaped = line[at] == '\\';
      if (is_escaped) ++at;
      if (!is_escaped || line[at] != 'x') {
        word += line[at];
      } else {
        word += static_cast<char>(std::stoi(line.substr(at + 1, 2), nullptr, 16));
        at += 2;
      }
    }
  }
  return words;
}

/// The first failure among seeded mixtures of the dictionary's words and any bytes.
std::string first_failure(const std::string& target, void (*check)(std::string_view)) {
  const std::vector<std::string> words = words_of(target);
  REQUIRE_FALSE(words.empty());
  std::mt19937_64 random(1);
  for (int round = 0; round < 10'000; ++round) {
    std::string input;
    for (auto parts = random() % (round % 2 == 0 ? 8 : 32); parts > 0; --parts) {
      input += random() % 4 == 0 ? std::string(1, static_cast<char>(random())) : words[random() % words.size()];
    }
    try {
      check(input);
    } catch (const std::exception& error) {
      return fmt::format("{:?}: {}", input, error.what());
    }
  }
  return "none";
}

}  // namespace

using namespace cachestore::fuzz;

TEST_CASE("entries, codecs and compression keep their properties") {
  CHECK(first_failure("entry", check_entry) == "none");
}

TEST_CASE("globs agree with a reference matcher") { CHECK(first_failure("glob", check_glob) == "none"); }

TEST_CASE("durations and sizes are exact") { CHECK(first_failure("units", check_units) == "none"); }

TEST_CASE("URLs round trip, and no refusal shows a password") { CHECK(first_failure("url", check_url) == "none"); }
