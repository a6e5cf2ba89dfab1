#pragma once

#include <memory>
#include <string>

#include <cachestore/config.hpp>

#include "config/client.hpp"
#include "layers/breaker.hpp"
#include "layers/replay.hpp"

namespace cachestore::detail {

/// One server behind its breaker and its replay.
inline std::shared_ptr<Replay> guard(std::shared_ptr<Backend> server, std::string name, const ClientConfig& config,
                                     const std::shared_ptr<Reporter>& reporter) {
  const Millis timeout = config.timeout.millis();
  return std::make_shared<Replay>(std::make_shared<Breaker>(std::move(server), std::move(name), timeout, reporter),
                                  Replay::Settings{.prefix = key_prefix(config), .timeout = timeout}, reporter);
}

}  // namespace cachestore::detail
