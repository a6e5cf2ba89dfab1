// An HTTP service on loopback. CACHE_URL names its cache, PORT its port, and libpq's variables its database.

#include <httplib.h>
#include <prometheus/text_serializer.h>

#include <cachestore/prometheus.hpp>
#include <cstdlib>
#include <iostream>

#include "articles.hpp"
#include "postgres.hpp"

namespace news {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t threads = 16;
constexpr std::size_t longest_title = 200;

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

void reply(Response& response, int status, const nlohmann::json& body) {
  response.status = status;
  response.set_content(body.dump() + '\n', "application/json");
}

void reply_with(Response& response, const std::optional<Article>& article) {
  if (article) return reply(response, 200, *article);
  reply(response, 404, {{"error", "no such article"}});
}

void add_routes(httplib::Server& server, Articles& articles) {
  const auto change = [&articles](auto apply) {
    return [&articles, apply](const Request& request, Response& response) {
      if (!articles.admit(request.remote_addr))
        return reply(response, 429, {{"error", "too many changes; wait a minute"}});
      const int id = std::stoi(request.matches[1]);
      reply_with(response, apply(id, request.body) ? articles.find(id) : std::nullopt);
    };
  };
  server.Get("/articles/top", [&](const Request&, Response& response) { reply(response, 200, articles.top()); });
  server.Get(R"(/articles/(\d{1,9}))", [&](const Request& request, Response& response) {
    reply_with(response, articles.find(std::stoi(request.matches[1])));
  });
  server.Put(R"(/articles/(\d{1,9}))", change([&](int id, const std::string& title) {
               if (title.empty() || title.find('\0') != std::string::npos)
                 throw std::invalid_argument("the body must be the title");
               return articles.rename(id, title);
             }));
  server.Post(R"(/articles/(\d{1,9})/votes)", change([&](int id, const std::string&) { return articles.vote(id); }));
  server.set_exception_handler([](const Request&, Response& response, const std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::invalid_argument& error) {
      reply(response, 400, {{"error", error.what()}});
    } catch (const std::exception& error) {
      std::cerr << error.what();
      reply(response, 500, {{"error", "the database did not do it"}});
    }
  });
}

void listen(httplib::Server& server, int port) {
  server.new_task_queue = [] { return new httplib::ThreadPool(threads); };
  server.set_tcp_nodelay(true).set_keep_alive_max_count(1'000'000).set_payload_max_length(longest_title);
  // The default, SO_REUSEPORT, would silently share a port with another server.
  int listener = -1;
  server.set_socket_options([&listener](int socket) {
    listener = socket;
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const int bound = port == 0                                ? server.bind_to_any_port("127.0.0.1")
                    : server.bind_to_port("127.0.0.1", port) ? port
                                                             : -1;
  if (bound < 0) throw std::runtime_error("cannot listen on port " + std::to_string(port));
  // httplib's own backlog of 5 would make a burst of new clients wait for TCP to retry.
  ::listen(listener, SOMAXCONN);
  std::cout << "Listening on http://127.0.0.1:" << bound << '\n' << std::flush;
  server.listen_after_bind();
}

void serve() {
  const auto registry = std::make_shared<prometheus::Registry>();
  const auto cache =
      cachestore::open(setting("CACHE_URL", "memory://"), {.on_operation = cachestore::PrometheusOperations(registry)});
  const cachestore::PrometheusStats stats(*cache);
  Postgres database(prometheus::BuildCounter()
                        .Name("database_queries_total")
                        .Help("Queries sent to PostgreSQL.")
                        .Register(*registry)
                        .Add({}));
  Articles articles(database, *cache);

  httplib::Server server;
  add_routes(server, articles);
  server.Get("/metrics", [&](const Request&, Response& response) {
    const prometheus::TextSerializer text;
    response.set_content(text.Serialize(registry->Collect()) + text.Serialize(stats.Collect()),
                         "text/plain; version=0.0.4");
  });
  listen(server, std::stoi(setting("PORT", "8080")));
}

}  // namespace
}  // namespace news

int main() try { news::serve(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
