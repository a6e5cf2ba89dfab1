#pragma once

#include <vector>

#include <cachestore/backend.hpp>

#include "platform/fork.hpp"

namespace cachestore::detail {

/// Runs a batch's shares on their servers at the same time, so that a slow server delays no other.
class Fanout {
 public:
  struct Share {
    Backend* server;
    std::vector<Operation*> operations;
  };

  Fanout();
  ~Fanout();

  /// Returns when all have ended. The calling thread runs one share itself; empty shares are skipped.
  void execute(std::span<const Share> shares, Deadline deadline);

  /// Gives `ping` the status of the first server that does not answer, or `done`.
  void ping(std::span<Backend* const> servers, Operation& ping, Deadline deadline);

 private:
  class Crew;
  PerProcess<Crew> crew_;
};

}  // namespace cachestore::detail
