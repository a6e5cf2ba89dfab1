#pragma once

// The one command that carries out each operation, and what its reply means.

#include <cachestore/backend.hpp>

#include "redis/reply.hpp"
#include "redis/request.hpp"
#include "redis/scripts.hpp"

namespace cachestore::detail::redis {

/// Null when a plain command does the work.
const Script* script_for(const Operation& operation);

/// With `by_digest`, a script is named and not sent.
void add_command(Request& request, const Operation& operation, bool by_digest);

/// Sets the operation's status and takes the reply's bytes. False, with nothing set, for an error that the operation
/// has no status of its own for. Throws `LinkError` for a reply that the command cannot have.
bool take_reply(Operation& operation, Reply& reply);

}  // namespace cachestore::detail::redis
