#include "redis/server_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cachestore::detail::redis {
namespace {

constexpr std::size_t max_quoted_size = 200;

struct KnownError {
  std::string_view words;
  bool outage;
  std::string_view cure;
};

constexpr auto known_errors = std::to_array<KnownError>({
    {"NOAUTH", true, "give the password in the URL"},
    {"DENIED", true, "set a password on the server, or turn off its protected-mode"},
    {"ERR max number of clients", true, "raise the server's maxclients, or lower pool"},
    {"LOADING", true, "wait until it has started"},
    {"BUSY", true, "wait for the script, or end it with SCRIPT KILL"},
    {"READONLY", true, "connect to the primary, or through redis+sentinel://"},
    {"MASTERDOWN", true, "connect to the primary, or through redis+sentinel://"},
    {"NOREPLICAS", true, "restore its replicas, or lower min-replicas-to-write"},
    {"MISCONF", true, "repair its disk, or turn off saving"},
    {"CLUSTERDOWN", true, "with cluster-require-full-coverage no, a dead node costs only its own keys"},
    {"MOVED", true, "it is a node of a cluster, so use redis+cluster://"},
    {"ASK", true, "it is a node of a cluster, so use redis+cluster://"},
    {"OOM", false, "the server is out of memory, so raise maxmemory or set maxmemory-policy to allkeys-lfu"},
    {"NOPERM", false, "grant the permission in the user's ACL"},
    {"ERR Protocol error: invalid bulk length", false, "the value is too large, so raise proto-max-bulk-len"},
});

const KnownError* find_known(std::string_view error) {
  const auto* const found =
      std::ranges::find_if(known_errors, [&](const KnownError& known) { return is_error(error, known.words); });
  return found != known_errors.end() ? found : nullptr;
}

}  // namespace

bool is_outage(std::string_view error) {
  const KnownError* const known = find_known(error);
  return known != nullptr && known->outage;
}

std::string explain_error(std::string_view error) {
  std::string_view quoted = error.substr(0, std::min(error.find(", with args"), max_quoted_size));
  if (quoted.ends_with('.')) quoted.remove_suffix(1);
  const KnownError* const known = find_known(error);
  return known != nullptr ? fmt::format("{}; {}", quoted, known->cure) : std::string(quoted);
}

}  // namespace cachestore::detail::redis
