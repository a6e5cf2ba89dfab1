#pragma once

// For tests that run the build's programs, or compile their own. Meson tells them about the build through the
// environment.

#include <cstdlib>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

#include "support/process.hpp"

namespace cachestore::test {

inline std::string setting(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) throw std::runtime_error(name + " is not set; run this program through `meson test`");
  return value;
}

inline bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

inline Arguments words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

inline Arguments join(std::initializer_list<Arguments> parts) {
  Arguments all;
  for (const Arguments& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// What the command prints. Throws, with all of its output, unless it succeeds.
inline std::string output_of(const Command& command) {
  const Finished finished = Process(command).wait(std::chrono::minutes(15));
  if (finished.exit_code == 0) return finished.out;
  std::string report;
  for (const std::string& argument : command.arguments) report += argument + ' ';
  throw std::runtime_error(report + "ended with " + std::to_string(finished.exit_code) + '\n' + finished.out +
                           finished.err);
}

/// The build's compiler, with the warnings that users' code is promised to be free of.
inline Arguments compiler() { return words(setting("CXX") + " -std=c++20 -Wall -Wextra -Wpedantic -Werror"); }

}  // namespace cachestore::test
