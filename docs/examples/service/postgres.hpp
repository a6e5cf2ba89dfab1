#pragma once

#include <libpq-fe.h>
#include <prometheus/counter.h>

#include <memory>

#include "database.hpp"

namespace news {

/// Each thread has its own connection, to the server that libpq's PG* environment variables name.
class Postgres final : public Database {
 public:
  explicit Postgres(prometheus::Counter& queries) : queries_(queries) {}

  std::optional<Article> find(int id) override;
  std::vector<Article> top() override;
  bool rename(int id, const std::string& title) override;
  bool vote(int id) override;

 private:
  using Rows = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Rows query(const char* sql, const std::vector<const char*>& parameters);

  prometheus::Counter& queries_;
};

}  // namespace news
