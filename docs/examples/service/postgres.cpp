#include "postgres.hpp"

#include <stdexcept>

namespace news {
namespace {

Article article_at(const PGresult* rows, int row) {
  return {std::stoi(PQgetvalue(rows, row, 0)), PQgetvalue(rows, row, 1), std::stoi(PQgetvalue(rows, row, 2))};
}

}  // namespace

std::optional<Article> Postgres::find(int id) {
  const Rows rows =
      query("SELECT id, title, (SELECT count(*) FROM votes WHERE article = id) FROM articles WHERE id = $1",
            {std::to_string(id).c_str()});
  return PQntuples(rows.get()) == 0 ? std::nullopt : std::optional(article_at(rows.get(), 0));
}

std::vector<Article> Postgres::top() {
  const Rows rows = query(
      "SELECT id, title, count(*) FROM articles JOIN votes ON article = id GROUP BY id ORDER BY 3 DESC, id LIMIT 10",
      {});
  std::vector<Article> articles(PQntuples(rows.get()));
  for (int row = 0; Article & article : articles) article = article_at(rows.get(), row++);
  return articles;
}

bool Postgres::rename(int id, const std::string& title) {
  const Rows rows =
      query("UPDATE articles SET title = $2 WHERE id = $1 RETURNING id", {std::to_string(id).c_str(), title.c_str()});
  return PQntuples(rows.get()) == 1;
}

bool Postgres::vote(int id) {
  const Rows rows =
      query("INSERT INTO votes SELECT id FROM articles WHERE id = $1 RETURNING article", {std::to_string(id).c_str()});
  return PQntuples(rows.get()) == 1;
}

Postgres::Rows Postgres::query(const char* sql, const std::vector<const char*>& parameters) {
  thread_local const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(""), PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) PQreset(connection.get());
  queries_.Increment();
  Rows rows(PQexecParams(connection.get(), sql, static_cast<int>(parameters.size()), nullptr, parameters.data(),
                         nullptr, nullptr, 0),
            PQclear);
  if (PQresultStatus(rows.get()) != PGRES_TUPLES_OK) throw std::runtime_error(PQerrorMessage(connection.get()));
  return rows;
}

}  // namespace news
