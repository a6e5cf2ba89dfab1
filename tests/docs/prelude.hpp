#pragma once

// What the manual's snippets may use without declaring it.

#include <cassert>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <nlohmann/json.hpp>

using namespace std::chrono_literals;

struct User {
  int id{};
  std::string name{};

  friend bool operator==(const User&, const User&) = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, id, name)

/// Every id has a user. Each snippet starts with none renamed.
class FakeDatabase {
 public:
  User user(int id) {
    const std::lock_guard lock(mutex_);
    return {id, names_.contains(id) ? names_.at(id) : "user " + std::to_string(id)};
  }

  void rename(int id, const std::string& name) {
    const std::lock_guard lock(mutex_);
    names_[id] = name;
  }

  std::vector<User> top(int limit) {
    std::vector<User> users;
    for (int id = 1; id <= limit; ++id) users.push_back(user(id));
    return users;
  }

  void commit() {}

  void reset() {
    const std::lock_guard lock(mutex_);
    names_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<int, std::string> names_;
};

inline FakeDatabase db;

inline std::string render_home() { return "<h1>Home</h1>"; }
