#include "faults/stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace cachestore::test {
namespace {

std::unique_ptr<Server> start_server(Setup setup, const Arguments& arguments) {
  if (setup.is_redis()) return std::make_unique<RedisServer>(arguments);
  return std::make_unique<MemcachedServer>(arguments);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Setup& setup) {
  return out << (setup.is_redis() ? "Redis" : "memcached") << (setup.local_tier ? " with a local tier" : "");
}

Catch::Generators::GeneratorWrapper<Setup> setups(std::optional<ServerKind> server, std::optional<bool> local_tier) {
  std::vector<Setup> chosen;
  for (const ServerKind kind : {ServerKind::redis, ServerKind::memcached}) {
    for (const bool local : {false, true}) {
      if (server.value_or(kind) == kind && local_tier.value_or(local) == local) chosen.push_back({kind, local});
    }
  }
  return Catch::Generators::from_range(chosen);
}

StoreOptions EventLog::options() {
  return {.on_event = [this](const Event& event) {
    const std::scoped_lock lock(mutex_);
    events_.push_back(event);
  }};
}

std::size_t EventLog::count(Event::Kind kind) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(events_, kind, &Event::kind);
}

std::string EventLog::text() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const Event& event : events_) text += event.message + '\n';
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

Stage::Stage(Setup setup, std::string_view query, const Arguments& server_arguments)
    : setup(setup),
      server(start_server(setup, server_arguments)),
      proxy(server->port()),
      peer(open(server->url() + "?timeout=30s", {.on_event = [](const Event&) {}})),
      store(open(url(query), events.options())),
      description_(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info) << "on " << setup) {}

std::string Stage::url(std::string_view query) const {
  return fmt::format("{}?{}{}{}", server->url_at(proxy.port()), setup.local_tier ? "local=8MB&" : "",
                     query.find("timeout=") == std::string_view::npos ? "timeout=30s&" : "", query);
}

void Stage::settle() {
  REQUIRE(eventually([&] { return store->ping() && store->stats().backlog == 0; }));
  if (!setup.local_tier) return;
  REQUIRE(eventually([&] { return static_cast<bool>(peer->write("settled", "yes")); }));
  hold_locally("settled");
}

void Stage::hold_locally(const std::string& key) {
  REQUIRE(eventually([&] {
    const std::size_t before = proxy.round_trips();
    return store->read(key) && proxy.round_trips() == before;
  }));
}

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(fmt::format("expected that {}", what));
}

}  // namespace cachestore::test
