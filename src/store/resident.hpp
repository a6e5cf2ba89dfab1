#pragma once

#include <cstdint>
#include <string_view>

#include <cachestore/detail/transfer.hpp>

#include "store/call.hpp"

namespace cachestore::detail {

enum class Resident : std::uint8_t {
  fresh,
  extended,
  absent,   ///< The table is the store itself, and has nothing under the key.
  unknown,  ///< Only the backend can tell.
};

constexpr bool is_served(Resident found) { return found == Resident::fresh || found == Resident::extended; }

/// Serves and counts one of a call's keys from the memory store's or the local tier's table, if it can.
Resident serve_resident(Call& call, std::size_t position, Receiver& receiver);

}  // namespace cachestore::detail
