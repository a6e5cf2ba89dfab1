#pragma once

#include "redis/directory.hpp"

namespace cachestore::detail::redis {

/// Lists the keys of every node that holds any, and has `eraser` remove the chosen ones. Throws `LinkError`.
Outcome sweep_cluster(Directory& directory, Backend& eraser, const Sweep& sweep);

}  // namespace cachestore::detail::redis
