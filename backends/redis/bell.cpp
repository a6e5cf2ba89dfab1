#include "redis/bell.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace cachestore::detail::redis {

Bell::Bell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

Bell::~Bell() { ::close(descriptor_); }

void Bell::ring() const { eventfd_write(descriptor_, 1); }

void Bell::wait(Deadline until, const std::vector<int>& sockets) const {
  std::vector<pollfd> watched{{.fd = descriptor_, .events = POLLIN, .revents = 0}};
  for (const int socket : sockets) watched.push_back({.fd = socket, .events = POLLIN, .revents = 0});
  const auto left = std::chrono::ceil<Millis>(until - Deadline::clock::now());
  ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp<Millis>(left, {}, std::chrono::hours(1)).count()));
  eventfd_t rings = 0;
  if (watched.front().revents != 0) eventfd_read(descriptor_, &rings);
}

}  // namespace cachestore::detail::redis
