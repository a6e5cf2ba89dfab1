#include <cachestore/cachestore.hpp>
#include <iostream>

// Fetches twice from the store that the argument names, and tells what happened.
int main(int argc, char** argv) try {
  using namespace std::chrono_literals;
  const auto cache = cachestore::open(argc > 1 ? argv[1] : "memory://");
  for (int i = 0; i < 2; ++i)
    std::cout << cache->fetch(cachestore::key("greeting", 1), 60s, [] { return "hello"; }) << ' ';
  std::cout << "loads=" << cache->stats().loads;
} catch (const cachestore::ConfigError& error) {
  std::cout << error.what();
}
