#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include <cachestore/errors.hpp>

#include "redis/rig.hpp"

namespace cachestore::test {
namespace {

/// Plays a server for one connection. It greets as a proxy without HELLO would, and then follows a script.
class Impostor {
 public:
  explicit Impostor(const std::function<void(Impostor&)>& script, std::string greeting = "-ERR unknown command\r\n")
      : thread_([this, script, greeting = std::move(greeting)] {
          socket_ = Descriptor(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
          take();
          say(greeting);
          script(*this);
          while (take() != 0) {
          }
        }) {}

  [[nodiscard]] std::uint16_t port() const { return port_.number(); }

  std::size_t take() {
    std::array<char, 65536> block{};
    return static_cast<std::size_t>(std::max<ssize_t>(::recv(socket_.get(), block.data(), block.size(), 0), 0));
  }
  void say(std::string_view bytes) { ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }

 private:
  static Descriptor blocking(Descriptor descriptor) {
    checked(::fcntl(descriptor.get(), F_SETFL, 0), "fcntl");
    return descriptor;
  }

  Port port_;
  Descriptor listener_ = blocking(port_.listen());
  Descriptor socket_;
  std::jthread thread_;
};

RedisConfig impatient(std::uint16_t port) {
  RedisConfig config = config_for(port);
  config.client.timeout = 300ms;
  return config;
}

}  // namespace

TEST_CASE("a configuration that cannot work is refused at once", "[connection]") {
  using Topology = RedisConfig::Topology;
  const std::vector<Endpoint> socket{{.path = "/run/redis.sock"}};
  const std::vector<RedisConfig> configs{
      {.servers = {}},
      {.servers = {loopback(1), loopback(2)}},
      {.database = -1},
      {.service = "cache"},
      {.sentinel_credentials = {.password = "secret"}},
      {.servers = socket, .tls = TlsConfig{}},
      {.topology = Topology::cluster, .database = 1},
      {.topology = Topology::cluster, .servers = socket},
      {.topology = Topology::sentinel},
      {.client = {.pool = 0}},
  };
  for (const RedisConfig& config : configs) CHECK_THROWS_AS(Client(config), ConfigError);
}

TEST_CASE("a server is reached by name and by Unix socket", "[connection]") {
  const TempDirectory directory;
  RedisServer server({"--unixsocket", directory.file("s")});
  server.set("k", "v");
  RedisConfig config = config_for(server.port());
  SECTION("name") { config.servers.front().host = "localhost"; }
  SECTION("socket") { config.servers = {{.path = directory.file("s")}}; }
  CHECK(Client(config).get("k").bytes == "v");
}

TEST_CASE("a server is reached by an IPv6 address", "[connection]") {
  // Not every container has ::1, but the kernel takes this form wherever it has IPv6 at all.
  RedisServer server;
  server.set("k", "v");
  RedisConfig config = config_for(server.port());
  config.servers.front().host = "::ffff:127.0.0.1";
  const Operation get = Client(config).get("k");
  if (Descriptor(::socket(AF_INET6, SOCK_STREAM, 0))) {
    CHECK(get.bytes == "v");
  } else {
    CHECK_MENTIONS(get.error, "[::ffff:127.0.0.1]");
  }
}

TEST_CASE("a new connection logs in and selects the database again", "[connection]") {
  RedisServer server({"--requirepass", "admin", "--user", "app", "on", ">p@ss", "~*", "+@all"});
  RedisConfig config = config_for(server.port());
  config.credentials = GENERATE(Credentials{.password = "admin"}, Credentials{"app", "p@ss"});
  config.database = 3;
  const Client client(config);
  CHECK(client.put("k", "v").status == Status::done);
  server.restart();
  CHECK(eventually([&] { return client.put("k", std::string(8 << 20, 'x')).status == Status::done; }));
  CHECK(server.command({"STRLEN", "k"}, 3).text == std::to_string(8 << 20));
  CHECK(server.keys().empty());
}

TEST_CASE("a failed login names its cause, never the password, and runs nothing", "[connection]") {
  const auto [arguments, credentials, cause] = GENERATE(table<Arguments, Credentials, std::string>({
      {{"--requirepass", "right"}, {}, "authentication is required"},
      {{"--requirepass", "right"}, {.password = "hunter2"}, "wrong user or password"},
      {{}, {"nobody", "hunter2"}, "wrong user or password"},
      {{}, {.password = "hunter2"}, "it has none"},
      {{"--rename-command", "AUTH", ""}, {.password = "hunter2"}, "refused AUTH"},
  }));
  RedisServer server(arguments);
  RedisConfig config = config_for(server.port());
  config.credentials = credentials;
  const Operation put = Client(config).put("k", "v");
  CHECK(put.status == Status::failed);
  CHECK_MENTIONS(put.error, cause);
  CHECK(put.error.find("hunter2") == std::string::npos);
  CHECK(server.keys().empty());
}

TEST_CASE("a database that does not exist is not replaced by another", "[connection]") {
  RedisServer server;
  RedisConfig config = config_for(server.port());
  config.database = 99;
  CHECK_MENTIONS(Client(config).put("k", "v").error, "cannot select database 99");
  CHECK(server.keys().empty());
}

TEST_CASE("an unusable server fails with the cause", "[connection]") {
  const Port nobody;
  SECTION("down") { CHECK_MENTIONS(first_error(config_for(nobody.number())), "Connection refused"); }
  SECTION("full of clients") {
    const RedisServer server({"--maxclients", "1"});
    const Client first(server);
    REQUIRE(eventually([&] { return first.ping().status == Status::done; }));
    CHECK_MENTIONS(first_error(config_for(server.port())), "maxclients");
  }
  SECTION("a replica") {
    const RedisServer server({"--replicaof", "127.0.0.1", std::to_string(nobody.number())});
    const Operation put = Client(server).put("k", "v");
    CHECK(put.status == Status::failed);
    CHECK_MENTIONS(put.error, "connect to the primary");
  }
  SECTION("not Redis") {
    const Impostor server([](Impostor&) {}, "HTTP/1.1 400 Bad Request\r\n\r\n");
    CHECK_MENTIONS(first_error(config_for(server.port())), "not in the Redis protocol");
  }
}

TEST_CASE("a reply that does not fit is never taken as a value", "[connection]") {
  std::string nested;
  for (int i = 0; i < 1000; ++i) nested += "*1\r\n";
  const auto reply = GENERATE_REF(":1\r\n"s, "*1\r\n$1\r\nx\r\n"s, "$1\r\nx\r\n$1\r\ny\r\n"s, "$x\r\n"s, ",1.5\r\n"s,
                                  "$2000000000\r\nx"s, "*2000000000\r\n"s, nested);
  const Impostor server([&](Impostor& self) {
    self.take();
    self.say(reply);
  });
  CHECK(Client(impatient(server.port())).get("k").status == Status::failed);
}

TEST_CASE("a peer that reads only once its replies are taken causes no deadlock", "[connection]") {
  const std::string large(24 << 20, 'x');
  const Impostor server([&](Impostor& self) {
    std::size_t taken = self.take();
    self.say("$" + std::to_string(large.size()) + "\r\n" + large + "\r\n");
    for (std::size_t more = 1; taken < large.size() && more != 0; taken += more) more = self.take();
    self.say("+OK\r\n");
  });
  const auto results = Client(config_for(server.port()))
                           .run_all({{.kind = Kind::get, .key = "a"}, {.kind = Kind::put, .key = "b", .value = large}});
  CHECK(count_of(results, Status::done) == 2);
  CHECK((results[0].bytes == large));
}

TEST_CASE("a late reply never answers the next call", "[connection]") {
  RedisServer server;
  FaultProxy proxy(server.port());
  const Client client(impatient(proxy.port()));
  server.set("a", "a");
  server.set("z", "z");
  REQUIRE(eventually([&] { return client.ping().status == Status::done; }));
  proxy.hold_replies();
  CHECK_MENTIONS(client.get("a").error, "timed out");
  proxy.restore();
  Operation get;
  CHECK(eventually([&] { return (get = client.get("z")).confirmed(); }));
  CHECK(get.bytes == "z");
}

TEST_CASE("neither signals nor a trickling reply stretch a deadline", "[connection]") {
  RedisServer server;
  FaultProxy proxy(server.port());
  const Client client(impatient(proxy.port()));
  server.set("k", std::string(100'000, 'x'));
  REQUIRE(eventually([&] { return client.ping().status == Status::done; }));
  SECTION("silent") { proxy.hang(); }
  SECTION("trickling") { proxy.trickle(5ms); }

  struct sigaction ignore{};
  struct sigaction previous{};
  ignore.sa_handler = [](int) {};
  sigaction(SIGUSR1, &ignore, &previous);
  {
    const std::jthread pest([caller = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(2ms)) pthread_kill(caller, SIGUSR1);
    });
    CHECK_MENTIONS(client.get("k").error, "timed out");
  }
  sigaction(SIGUSR1, &previous, nullptr);
}

TEST_CASE("no descriptor of the backend's is inherited by exec", "[connection]") {
  const RedisServer server;
  const auto inheritable = [] {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      if (::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0) ++count;
    }
    return count;
  };
  const int before = inheritable();
  const Client client(server);
  const Listener listener(client, "a:");
  REQUIRE(client.ping().status == Status::done);
  REQUIRE(listener.watches());
  CHECK(inheritable() == before);
}

}  // namespace cachestore::test
