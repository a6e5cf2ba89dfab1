#pragma once

#include <nlohmann/json.hpp>

#include "support/build_tools.hpp"
#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

/// Runs the command with CACHE_URL set.
struct Shell {
  explicit Shell(std::string store_url) : url(std::move(store_url)) {}
  explicit Shell(const Server& server) : url(server.url() + "?timeout=30") {}

  [[nodiscard]] Command command(const Arguments& arguments, const std::string& input = "") const {
    return {join({{setting("CACHESTORE_COMMAND")}, arguments}), {"CACHE_URL=" + url}, input};
  }
  Finished operator()(const Arguments& arguments, const std::string& input = "") const {
    return run(command(arguments, input));
  }
  [[nodiscard]] int code(const Arguments& arguments) const { return (*this)(arguments).exit_code; }
  [[nodiscard]] nlohmann::json json(const Arguments& arguments) const {
    return nlohmann::json::parse((*this)(join({{"--json"}, arguments})).out);
  }

  std::string url;
};

}  // namespace cachestore::test
