#pragma once

// How a cluster divides keys into slots, and how it tells where the slots are.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redis/scout.hpp"

namespace cachestore::detail::redis {

inline constexpr std::size_t slot_count = 16384;

std::size_t slot_of(std::string_view key);

/// From the reply to CLUSTER SLOTS. Throws `LinkError`.
Discovery::Answer parse_slots(const Reply& reply, const Endpoint& informant);

/// Where MOVED, ASK or TRYAGAIN sends an operation.
struct Redirection {
  Endpoint target;
  bool asking;
};

/// Nothing for any other error.
std::optional<Redirection> parse_redirection(std::string_view error, const Endpoint& sender);

/// One line of CLUSTER NODES.
struct Member {
  std::string id{};
  std::optional<Endpoint> endpoint{};
  bool is_informant = false;
  std::vector<std::pair<std::size_t, std::size_t>> ranges{};  ///< The first and last of each run of its slots.
  /// Each slot that it is moving away, and the receiver's id. A node tells only its own.
  std::vector<std::pair<std::size_t, std::string>> migrations{};
};

/// Throws `LinkError`.
std::vector<Member> parse_nodes(std::string_view text, const Endpoint& informant);

}  // namespace cachestore::detail::redis
