#pragma once

#include <cachestore/cachestore.hpp>

#include "database.hpp"

namespace news {

/// The database as the service sees it: through the cache.
class Articles {
 public:
  static constexpr int changes_a_minute = 10;

  Articles(Database& database, cachestore::CacheStore& cache) : database_(database), cache_(cache) {}

  std::optional<Article> find(int id);
  std::vector<Article> top();
  bool rename(int id, const std::string& title);
  bool vote(int id);

  /// Counts a change by this client, and tells whether it is within the limit.
  bool admit(const std::string& client);

 private:
  Database& database_;
  cachestore::CacheStore& cache_;
};

}  // namespace news
