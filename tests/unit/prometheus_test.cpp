#include <prometheus/text_serializer.h>

#include <cachestore/cachestore.hpp>
#include <cachestore/prometheus.hpp>
#include <thread>

#include "support/catch.hpp"

namespace cachestore {
namespace {

std::string scrape(const prometheus::Collectable& source) {
  return prometheus::TextSerializer().Serialize(source.Collect());
}

bool has_line(const std::string& page, const std::string& line) {
  return page.find('\n' + line + '\n') != std::string::npos;
}

}  // namespace

TEST_CASE("a scrape reads each store's totals", "[prometheus]") {
  MemoryStore pages;
  MemoryStore odd;
  const PrometheusStats stats({{"pages", pages}, {"a\"b\n", odd}});
  for (int i = 0; i < 3; ++i) pages.fetch("k", [] { return 1; });
  odd.read("k");

  const std::string page = scrape(stats);
  INFO(page);
  CHECK(has_line(page, "# TYPE cachestore_hits_total counter"));
  CHECK(has_line(page, R"(cachestore_hits_total{store="pages"} 2)"));
  CHECK(has_line(page, R"(cachestore_loads_total{store="pages"} 1)"));
  CHECK(has_line(page, "# TYPE cachestore_entries gauge"));
  CHECK(has_line(page, R"(cachestore_entries{store="pages"} 1)"));
  CHECK(has_line(page, R"(cachestore_misses_total{store="a\"b\n"} 1)"));
}

TEST_CASE("calls are counted by operation and result, never by key", "[prometheus]") {
  const auto registry = std::make_shared<prometheus::Registry>();
  MemoryStore store({.on_operation = PrometheusOperations(registry)});
  MemoryStore other({.on_operation = PrometheusOperations(registry, "other")});
  other.write("k", 1);
  {
    std::vector<std::jthread> threads(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.at(thread) = std::jthread([&store, thread] {
        for (int i = 0; i < 100; ++i) store.fetch(key("private", thread, i % 25), [] { return 1; });
      });
    }
  }

  const std::string page = scrape(*registry);
  INFO(page);
  CHECK(has_line(page, R"(cachestore_operation_seconds_count{operation="fetch",result="miss",store="default"} 100)"));
  CHECK(has_line(page, R"(cachestore_operation_seconds_count{operation="fetch",result="hit",store="default"} 300)"));
  CHECK(has_line(page, R"(cachestore_operation_seconds_count{operation="write",result="done",store="other"} 1)"));
  CHECK(has_line(page, R"(cachestore_load_seconds_count{store="default"} 100)"));
  CHECK(page.find("private") == std::string::npos);
}

}  // namespace cachestore
