#include "platform/resolver.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>

#include "platform/fork.hpp"
#include "platform/worker.hpp"

namespace cachestore::detail {
namespace {

struct Answer {
  int error = 0;
  std::vector<Address> addresses{};
};

Address address_of(const void* bytes, socklen_t size) {
  Address address{.size = size};
  std::memcpy(&address.storage, bytes, size);
  return address;
}

Answer look_up(const Endpoint& endpoint, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  Answer answer{.error = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &list)};
  if (answer.error != 0) return answer;
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    answer.addresses.push_back(address_of(each->ai_addr, each->ai_addrlen));
  }
  freeaddrinfo(list);
  return answer;
}

/// getaddrinfo has no timeout and cannot be interrupted, so it runs on a thread that nobody joins: one at a time for
/// each name, however many callers give up on it.
class Names {
 public:
  // Never destroyed, because those threads may outlive every store.
  static Names& of_this_process() {
    static auto* const names = new PerProcess<Names>;
    return names->get();
  }

  Resolution resolve(const Endpoint& endpoint, Deadline deadline, const std::atomic<bool>* cancelled) {
    std::unique_lock lock(mutex_);
    Name& name = names_[{endpoint.host, endpoint.port}];
    if (!name.pending) {
      start_thread([this, &name, endpoint] { record(name, look_up(endpoint, 0)); }).detach();
      name.pending = true;
    }
    const Deadline asked = Deadline::clock::now();
    const std::uint64_t asked_after = name.answers;
    for (Deadline now = asked; name.answers == asked_after; now = Deadline::clock::now()) {
      if (!name.last.addresses.empty() && now >= asked + (deadline - asked) / 4) break;
      if (now >= deadline || (cancelled != nullptr && *cancelled))
        return {.error = "timed out resolving the host name"};
      answered_.wait_until(lock, std::min(deadline, now + Millis(10)));
    }
    if (!name.last.addresses.empty()) return {name.last.addresses};
    return {.error = fmt::format("cannot resolve the host name: {}", gai_strerror(name.last.error))};
  }

 private:
  struct Name {
    bool pending = false;
    std::uint64_t answers = 0;
    Answer last;
  };

  void record(Name& name, Answer answer) {
    const std::lock_guard lock(mutex_);
    if (answer.error != EAI_AGAIN || name.last.addresses.empty()) name.last = std::move(answer);
    name.pending = false;
    ++name.answers;
    answered_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable answered_;
  std::map<std::pair<std::string, std::uint16_t>, Name> names_;
};

}  // namespace

Resolution resolve(const Endpoint& endpoint, Deadline deadline, const std::atomic<bool>* cancelled) {
  if (!endpoint.path.empty()) {
    sockaddr_un local{};
    local.sun_family = AF_UNIX;
    endpoint.path.copy(local.sun_path, sizeof local.sun_path - 1);
    return {{address_of(&local, sizeof local)}};
  }
  if (Answer literal = look_up(endpoint, AI_NUMERICHOST); literal.error == 0) return {std::move(literal.addresses)};
  return Names::of_this_process().resolve(endpoint, deadline, cancelled);
}

}  // namespace cachestore::detail
