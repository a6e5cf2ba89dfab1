#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "layers/fanout.hpp"
#include "memcached/handle.hpp"

namespace cachestore::detail::memcached {

/// Spreads keys over servers by weighted ketama, as other libmemcached clients do. A key never moves to another server
/// while its own is down: that one would come back with old data.
class Ring final : public Backend {
 public:
  /// libmemcached's own bound.
  static constexpr std::size_t max_servers = 100;

  /// `servers[i]` serves `endpoints[i]`.
  Ring(const std::vector<Endpoint>& endpoints, std::vector<std::shared_ptr<Backend>> servers);

  [[nodiscard]] Traits traits() const override { return {}; }
  void execute(Batch batch, Deadline deadline) override;
  Outcome sweep(const Sweep& sweep) override;
  void add_stats(Stats& stats) const override;

 private:
  [[nodiscard]] std::size_t position_of(const Operation& operation) const;

  Handle continuum_ = make_handle();  ///< Never connects.
  std::vector<std::shared_ptr<Backend>> servers_;
  Fanout fanout_;
};

}  // namespace cachestore::detail::memcached
