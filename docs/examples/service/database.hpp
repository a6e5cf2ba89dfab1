#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace news {

struct Article {
  int id{};
  std::string title{};
  int votes{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Article, id, title, votes)

/// The source of truth. Threads share it, and it throws when it cannot answer.
class Database {
 public:
  virtual ~Database() = default;

  virtual std::optional<Article> find(int id) = 0;
  /// The ten with the most votes.
  virtual std::vector<Article> top() = 0;
  // These two are false when there is no such article.
  virtual bool rename(int id, const std::string& title) = 0;
  virtual bool vote(int id) = 0;
};

}  // namespace news
