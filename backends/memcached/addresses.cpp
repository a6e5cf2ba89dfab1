#include "memcached/addresses.hpp"

#include <netdb.h>

#include <array>

#include "memcached/client.hpp"
#include "platform/resolver.hpp"

namespace cachestore::detail::memcached {

std::vector<Endpoint> addresses_of(const Endpoint& endpoint, Deadline deadline) {
  if (!endpoint.path.empty()) return {endpoint};
  const Resolution resolution = resolve(endpoint, deadline);
  if (resolution.addresses.empty()) throw LinkError(resolution.error, false);
  std::vector<Endpoint> endpoints;
  for (const Address& address : resolution.addresses) {
    std::array<char, NI_MAXHOST> host{};
    const int error = getnameinfo(reinterpret_cast<const sockaddr*>(&address.storage), address.size, host.data(),
                                  host.size(), nullptr, 0, NI_NUMERICHOST);
    if (error != 0) throw LinkError(gai_strerror(error), false);
    endpoints.push_back({.host = host.data(), .port = endpoint.port});
  }
  return endpoints;
}

}  // namespace cachestore::detail::memcached
