#pragma once

#include <string>
#include <string_view>

#include <cachestore/backend.hpp>

namespace cachestore::detail::redis {

struct Script {
  std::string_view body;
  std::string digest;  ///< For EVALSHA.
};

/// Computes the digests now. At first use, a fork could catch another thread in the middle of it.
void prepare_scripts();

/// For `equals`, `ends_with` and `foreign`. Takes the expected bytes, a command, and its arguments after the key.
/// Answers as that command does, or nil when the condition does not hold.
const Script& conditional_script(Condition condition);

/// Takes a new counter's bytes, the time, the amount's low and high 32 bits, and SET's options for a new counter.
/// Answers with the key's new bytes, or nil.
const Script& increment_script();

}  // namespace cachestore::detail::redis
