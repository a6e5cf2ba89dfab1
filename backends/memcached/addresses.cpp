#include "memcached/addresses.hpp"

#include <netdb.h>

#include <array>
#include <future>
#include <memory>

#include "memcached/client.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail::memcached {
namespace {

std::vector<Endpoint> look_up(const Endpoint& endpoint, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(endpoint.host.c_str(), nullptr, &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<Endpoint> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.push_back({.host = host.data(), .port = endpoint.port});
    }
  }
  return addresses;
}

}  // namespace

std::vector<Endpoint> addresses_of(const Endpoint& endpoint, Deadline deadline) {
  if (!endpoint.path.empty() || !look_up(endpoint, AI_NUMERICHOST).empty()) return {endpoint};
  // getaddrinfo cannot be interrupted, so nobody joins its thread.
  const auto answer = std::make_shared<std::promise<std::vector<Endpoint>>>();
  auto future = answer->get_future();
  start_thread([answer, endpoint] { answer->set_value(look_up(endpoint, 0)); }).detach();
  if (future.wait_until(deadline) != std::future_status::ready) {
    throw LinkError("timed out resolving the host name", false);
  }
  std::vector<Endpoint> addresses = future.get();
  if (addresses.empty()) throw LinkError("cannot resolve the host name", false);
  return addresses;
}

}  // namespace cachestore::detail::memcached
