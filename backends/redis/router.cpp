#include "redis/router.hpp"

#include <algorithm>
#include <charconv>

namespace cachestore::detail::redis {

class Router::Watch final : public Subscription {
 public:
  Watch(Router& router, std::string_view prefix, Watcher& watcher)
      : directory_(router.shared_from_this(), &router.directory()), tracker_(router.access_, prefix, watcher) {
    directory_->add(tracker_);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() override { directory_->remove(tracker_); }

 private:
  std::shared_ptr<Directory> directory_;
  Tracker tracker_;
};

Router::Router(const Discovery& discovery, const NodeSettings& settings)
    : access_(settings.access),
      directory_([discovery, settings] { return std::make_unique<Directory>(discovery, settings); }) {}

void Router::execute(Batch batch, Deadline deadline) {
  if (batch.empty()) return;
  try {
    route(batch, *directory().routes(deadline), deadline);
    if (std::ranges::count(batch, Status::failed, &Operation::status) != 0) directory().doubt();
  } catch (const std::runtime_error& error) {
    fail_all(batch, error.what());
  }
}

Outcome Router::sweep(const Sweep& sweep) {
  try {
    return sweep_primaries(sweep);
  } catch (const LinkError& error) {
    directory().doubt();
    return Outcome::failure(error.what());
  } catch (const std::system_error& error) {
    return Outcome::failure(error.what());
  }
}

std::unique_ptr<Subscription> Router::watch(std::string_view prefix, Watcher& watcher) {
  return start_watching(watcher, [&] { return std::make_unique<Watch>(*this, prefix, watcher); });
}

Endpoint endpoint_of(std::string_view host, std::string_view port) {
  Endpoint endpoint{.host = std::string(host)};
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), endpoint.port);
  if (error != std::errc() || end != port.data() + port.size() || endpoint.port == 0) {
    throw LinkError("it names a server that has no port; with TLS, set tls-cluster or tls-replication on the servers");
  }
  return endpoint;
}

}  // namespace cachestore::detail::redis
