#include <fstream>

#include "memcached/rig.hpp"
#include "support/catch.hpp"
#include "support/fault_proxy.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

using namespace std::literals;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("a server is reached by name, by IPv6 and by Unix socket") {
  const TempDirectory directory;
  const std::string path = directory.file("socket");
  const Process on_socket({.arguments = {"memcached", "-u", "root", "-s", path}});
  // An IPv4 address in IPv6 form works on hosts that have no IPv6 loopback.
  const MemcachedServer server;
  for (const Endpoint& endpoint :
       {Endpoint{.host = "LocalHost", .port = server.port()},
        Endpoint{.host = "::ffff:127.0.0.1", .port = server.port()}, Endpoint{.path = path}}) {
    Rig rig({endpoint});
    REQUIRE(eventually([&] { return rig.ping().status == Status::done; }));
    CHECK(rig.put("shop:k", "v") == Status::done);
    CHECK(rig.get("shop:k").bytes == "v");
  }
}

TEST_CASE("a server that cannot be used is told apart from one that is down") {
  const auto error_from = [](std::uint16_t port) { return Rig(port, "shop", 5s).ping().error; };
  CHECK_THAT(error_from(Port().number()), ContainsSubstring("refused"));
  CHECK_THAT(error_from(MemcachedServer({"-C"}).port()), ContainsSubstring("without -C"));
  // Turning SASL on leaves only the binary protocol.
  CHECK_THAT(error_from(MemcachedServer({"-B", "binary"}).port()), ContainsSubstring("SASL"));
  CHECK_THAT(error_from(RedisServer().port()), ContainsSubstring("not in memcached's text protocol"));

  const TempDirectory directory;
  std::ofstream(directory.file("users")) << "user:secret\n";
  CHECK_THAT(error_from(MemcachedServer({"-Y", directory.file("users")}).port()), ContainsSubstring("password"));
}

TEST_CASE("a connection that the server closed while idle fails no call") {
  const MemcachedServer server;
  FaultProxy proxy(server.port());
  Rig rig(proxy.port());
  CHECK(rig.put("shop:k", "1") == Status::done);
  proxy.cut();
  CHECK(rig.get("shop:k").bytes == "1");
  proxy.cut();
  CHECK(rig.put("shop:k", "2") == Status::done);
  proxy.cut();
  CHECK(rig.put_raw("shop:k", std::string(900'000, 'x')) == Status::done);
  proxy.cut();
  CHECK(rig.put_if(Condition::ends_with, "shop:k", "3", "x") == Status::done);
  proxy.cut();
  CHECK(rig.erase("shop:k") == Status::done);
}

TEST_CASE("a conditional change whose reply is lost is not sent again") {
  MemcachedServer server;
  FaultProxy proxy(server.port());
  Rig rig(proxy.port());
  rig.put("shop:k", "1");
  const Operation seen = rig.get("shop:k");
  proxy.cut_replies(0, {.only_open_now = true});
  CHECK(rig.replace(seen, "2") == Status::failed);
  CHECK(server.stat("cas_hits") == 1);
}

TEST_CASE("a reply that is cut or late at any byte is a failure, never a miss") {
  const MemcachedServer server;
  FaultProxy proxy(server.port());
  Rig(server.port()).put("shop:k", "value");
  for (std::size_t passed = 0; passed < 100; ++passed) {
    proxy.restore();
    proxy.cut_replies(passed);
    REQUIRE(Rig(proxy.port()).get("shop:k").status == Status::failed);
  }
  for (const std::size_t passed : {0, 10, 40, 90}) {
    proxy.restore();
    proxy.hold_replies({}, passed);
    REQUIRE_THAT(Rig(proxy.port(), "shop", 50ms).get("shop:k").error, ContainsSubstring("timed out"));
  }
}

TEST_CASE("closing a connection sends nothing more") {
  MemcachedServer server;
  FaultProxy proxy(server.port());
  {
    Rig rig(proxy.port());
    CHECK(rig.ping().status == Status::done);
    proxy.hold_requests();
  }
  REQUIRE(eventually([&] { return proxy.open_connections() == 0 || proxy.held_requests() > 0; }));
  CHECK(proxy.held_requests() == 0);
}

}  // namespace cachestore::test
