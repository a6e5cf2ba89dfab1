#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/time.hpp>

namespace cachestore::detail {

/// A URL's parameters. Each is taken by the code that knows it, and what nobody took is refused. A value of the wrong
/// form throws `ConfigError`.
class Query {
 public:
  explicit Query(std::string_view query);

  std::optional<std::string> take_text(std::string_view name);
  std::optional<Duration> take_duration(std::string_view name);
  std::optional<std::size_t> take_size(std::string_view name);
  std::optional<std::size_t> take_count(std::string_view name);

  /// Refuses a parameter that is left and whose name starts with `prefix`. Its name is followed by `cause`.
  void refuse(std::string_view prefix, std::string_view cause) const;
  /// Refuses any that is left, listing those that were asked for.
  void refuse_unknown() const;

 private:
  struct Parameter {
    std::string name;
    std::optional<std::string_view> value;
    bool follows_password;
  };

  template <class Parse>
  auto take_parsed(std::string_view name, Parse parse, std::string_view forms);

  std::vector<Parameter> left_;
  std::vector<std::string_view> known_;
};

}  // namespace cachestore::detail
