// The service's caching, tested with no server and no sleep: the memory store and a manual clock stand in.

#include "articles.hpp"

#include "support/catch.hpp"

namespace news {
namespace {

using namespace std::chrono_literals;

struct OneArticle final : Database {
  std::optional<Article> find(int id) override { return exists(id) ? std::optional(article) : std::nullopt; }
  std::vector<Article> top() override { return {find(article.id).value()}; }
  bool rename(int id, const std::string& title) override {
    if (!exists(id)) return false;
    article.title = title;
    return true;
  }
  bool vote(int id) override { return exists(id) && ++article.votes > 0; }

  bool exists(int id) {
    ++queries;
    if (down) throw std::runtime_error("the database is down");
    return id == article.id;
  }

  Article article{1, "First", 0};
  int queries = 0;
  bool down = false;
};

struct Service {
  std::shared_ptr<cachestore::ManualClock> clock = std::make_shared<cachestore::ManualClock>();
  cachestore::MemoryStore cache{{.clock = clock, .on_event = [](const cachestore::Event&) {}}};
  OneArticle database;
  Articles articles{database, cache};
};

}  // namespace

TEST_CASE_METHOD(Service, "a row, or its absence, is read once until it expires") {
  for (int i = 0; i < 3; ++i) {
    CHECK(articles.find(1).value().title == "First");
    CHECK_FALSE(articles.find(2).has_value());
  }
  CHECK(database.queries == 2);
  clock->advance(6min);
  articles.find(1);
  CHECK(database.queries == 3);
}

TEST_CASE_METHOD(Service, "a new title shows at once in the row and the list") {
  articles.find(1);
  articles.top();
  articles.rename(1, "Second");
  CHECK(articles.find(1).value().title == "Second");
  CHECK(articles.top().at(0).title == "Second");
}

TEST_CASE_METHOD(Service, "a vote shows at once in the row, and within ten seconds in the list") {
  articles.find(1);
  articles.top();
  articles.vote(1);
  CHECK(articles.find(1).value().votes == 1);
  CHECK(articles.top().at(0).votes == 0);
  clock->advance(10s);
  CHECK(articles.top().at(0).votes == 1);
}

TEST_CASE_METHOD(Service, "each client has its own limit, which starts anew after a minute") {
  for (int i = 0; i < Articles::changes_a_minute; ++i) CHECK(articles.admit("a"));
  CHECK_FALSE(articles.admit("a"));
  CHECK(articles.admit("b"));
  clock->advance(1min);
  CHECK(articles.admit("a"));
}

TEST_CASE_METHOD(Service, "the service answers while the cache is down") {
  articles.find(1);
  cache.set_available(false);
  CHECK(articles.admit("a"));
  CHECK(articles.rename(1, "Second"));
  CHECK(articles.find(1).value().title == "Second");
  cache.set_available(true);
  CHECK(articles.find(1).value().title == "Second");
}

TEST_CASE_METHOD(Service, "the old list is served while the database is down") {
  articles.top();
  database.down = true;
  clock->advance(30min);
  CHECK(articles.top().at(0).title == "First");
}

}  // namespace news
