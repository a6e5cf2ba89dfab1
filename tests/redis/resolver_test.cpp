#include <netdb.h>

#include <atomic>

#include "redis/rig.hpp"

namespace {

// The name service for names under .test. Others go to the real one.
std::atomic<bool> is_silent{false};
std::atomic<int> lookups{0};

}  // namespace

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): the linker's --wrap sets these names.
extern "C" int __real_getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** list);

extern "C" int __wrap_getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** list) {
  const std::string_view name = host != nullptr ? host : "";
  if (!name.ends_with(".test") || (hints->ai_flags & AI_NUMERICHOST) != 0) {
    return __real_getaddrinfo(host, port, hints, list);
  }
  ++lookups;
  is_silent.wait(true);
  return name == "missing.test" ? EAI_NONAME : __real_getaddrinfo("127.0.0.1", port, hints, list);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming)

namespace cachestore::test {
namespace {

struct Silence {
  Silence() { is_silent = true; }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() {
    is_silent = false;
    is_silent.notify_all();
  }
};

RedisConfig named(const std::string& host, const RedisServer& server) {
  return {.servers = {{.host = host, .port = server.port()}}, .client = {.timeout = 200ms}};
}

}  // namespace

TEST_CASE("an unknown host name is explained", "[connection]") {
  const RedisServer server;
  RedisConfig config = named("missing.test", server);
  config.client.timeout = patience;
  CHECK_MENTIONS(first_error(config), "cannot resolve the host name");
}

TEST_CASE("a silent name service holds no call, and is asked once", "[connection]") {
  const RedisServer server;
  const RedisConfig config = named("silent.test", server);
  const int before = lookups;
  const Silence silence;
  for (int i = 0; i < 3; ++i) CHECK_MENTIONS(first_error(config), "timed out");
  CHECK(eventually([&] { return lookups == before + 1; }));
}

TEST_CASE("a name's last answer serves while the name service is silent", "[connection]") {
  const RedisServer server;
  const auto connects = [&] { return first_error(named("known.test", server)).empty(); };
  REQUIRE(eventually(connects));
  const Silence silence;
  CHECK(eventually(connects));
}

}  // namespace cachestore::test
