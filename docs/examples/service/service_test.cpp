// The whole service, on a real PostgreSQL and Redis.

#include <httplib.h>

#include <csignal>

#include "support/build_tools.hpp"
#include "support/catch.hpp"
#include "support/servers.hpp"

namespace cachestore::test {

TEST_CASE("the service caches, invalidates, limits, and outlives Redis") {
  RedisServer redis;
  const Port port;
  Process service(Command{
      {setting("RUN"), setting("SERVICE"), redis.url() + "?timeout=30", "--port", std::to_string(port.number())}});
  eventually([&] { return mentions(service.out(), "Listening") || !service.running(); }, std::chrono::minutes(3));
  INFO(service.err());
  REQUIRE(mentions(service.out(), "Listening"));

  httplib::Client client("127.0.0.1", port.number());
  client.set_read_timeout(patience);
  const auto answer = [](const httplib::Result& result) {
    return result ? std::to_string(result->status) + ' ' + result->body : "none";
  };
  for (int i = 0; i < 3; ++i) CHECK(mentions(answer(client.Get("/articles/1")), R"("title":"Article 1")"));
  CHECK(mentions(answer(client.Get("/metrics")), "\ndatabase_queries_total 1\n"));
  CHECK(mentions(answer(client.Get("/metrics")), "\ncachestore_hits_total{store=\"default\"} 2\n"));
  CHECK(answer(client.Get("/articles/5000")).starts_with("404"));

  CHECK(mentions(answer(client.Get("/articles/top")), R"("title":"Article 1")"));
  CHECK(mentions(answer(client.Put("/articles/1", "It's new", "text/plain")), "It's new"));
  CHECK(mentions(answer(client.Get("/articles/top")), "It's new"));
  for (int i = 0; i < 9; ++i) CHECK(answer(client.Post("/articles/2/votes", "", "text/plain")).starts_with("200"));
  CHECK(answer(client.Post("/articles/2/votes", "", "text/plain")).starts_with("429"));

  redis.kill();
  CHECK(mentions(answer(client.Get("/articles/1")), "It's new"));

  // Lets the script remove its database.
  ::kill(service.pid(), SIGTERM);
  service.wait();
}

}  // namespace cachestore::test
