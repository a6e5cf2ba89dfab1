#include "articles.hpp"

#include <cachestore/json.hpp>

namespace news {

using namespace std::chrono_literals;
using cachestore::key;

// "No such article" is cached too, so that requests for one do not reach the database.
std::optional<Article> Articles::find(int id) {
  return cache_.fetch(key("article", id), {.expires_in = 5min, .jitter = 30s}, [&] { return database_.find(id); });
}

// The ranking is costly and always in demand: one caller renews it while the others get the old one.
std::vector<Article> Articles::top() {
  return cache_.fetch("top", {.expires_in = 10s, .race_condition_ttl = 5s, .stale_if_error = 1h},
                      [&] { return database_.top(); });
}

// The guard also erases when the update throws, since it may have been committed all the same.
bool Articles::rename(int id, const std::string& title) {
  const auto guard = cache_.invalidating({key("article", id), "top"});
  return database_.rename(id, title);
}

// The ranking may lag behind votes, and is left to expire.
bool Articles::vote(int id) {
  const auto guard = cache_.invalidating({key("article", id)});
  return database_.vote(id);
}

// While the cache is down there is no count, and everyone is admitted.
bool Articles::admit(const std::string& client) {
  return cache_.increment(key("changes", client), {.expires_in = 1min}).value_or(0) <= changes_a_minute;
}

}  // namespace news
