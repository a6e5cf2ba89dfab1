#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/cachestore.hpp>

namespace cachestore::cli {

using Json = nlohmann::ordered_json;

inline constexpr int exit_done = 0;
inline constexpr int exit_miss = 1;
inline constexpr int exit_error = 2;

/// What the command line asks for.
struct Invocation {
  std::string url{};
  bool json = false;
  std::string key{};  ///< Or the tag, or the glob.
  Options options{};
  std::optional<std::string> value{};
  bool matching = false;
  std::vector<std::string> program{};
  std::optional<Duration> load_time{};

  /// With no listener, events are dropped: a command reports the outcome of its own call.
  [[nodiscard]] std::unique_ptr<CacheStore> open_store(StoreOptions store_options = {}) const;

  /// Prints the form that was asked for.
  void answer(const Json& document, std::string_view text) const;
  /// Prints a value exactly, or as the document's `value`; as `value_hex` when it is not UTF-8.
  void answer_with_value(Json document, const std::string& bytes) const;
};

/// To standard output. Throws when that does not take it all.
void print(std::string_view bytes);

/// One line to standard error.
void warn(std::string_view message);

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& document);

}  // namespace cachestore::cli
