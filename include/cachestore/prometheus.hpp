#pragma once

// Metrics through prometheus-cpp. Opt in by including this, and link `prometheus-cpp-core`.
// Keys and tags never become labels, so the number of series is bounded.

#include <prometheus/collectable.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cachestore/cache_store.hpp>

namespace cachestore {

/// Gives each scrape the `stats()` of some stores, which must outlive it. It costs calls nothing.
class PrometheusStats final : public prometheus::Collectable {
 public:
  /// By the value of the label `store`.
  using Stores = std::map<std::string, std::reference_wrapper<const CacheStore>>;

  explicit PrometheusStats(const CacheStore& store, const std::string& name = "default") : stores_{{name, store}} {}
  explicit PrometheusStats(Stores stores) : stores_(std::move(stores)) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    std::map<std::string, Stats> totals;
    for (const auto& [name, store] : stores_) totals[name] = store.get().stats();

    std::vector<prometheus::MetricFamily> families;
    const auto add = [&](std::string_view name, std::uint64_t Stats::* field, const char* help) {
      const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
      auto& family = families.emplace_back(prometheus::MetricFamily{"cachestore_" + std::string(name), help, type, {}});
      for (const auto& [store, stats] : totals) {
        prometheus::ClientMetric& metric = family.metric.emplace_back();
        metric.label.push_back({"store", store});
        metric.counter.value = metric.gauge.value = static_cast<double>(stats.*field);
      }
    };
    add("hits_total", &Stats::hits, "Keys found fresh.");
    add("misses_total", &Stats::misses, "Keys not found.");
    add("stale_hits_total", &Stats::stale_hits, "Keys answered with an expired value.");
    add("loads_total", &Stats::loads, "Keys for which a block ran.");
    add("errors_total", &Stats::errors, "Events that report trouble.");
    add("evictions_total", &Stats::evictions, "Live entries dropped for room in this process.");
    add("swept_total", &Stats::swept, "Keys removed by clear and erase_matched.");
    add("entries", &Stats::entries, "Records held in this process.");
    add("bytes", &Stats::bytes, "Memory that those records take.");
    add("backlog", &Stats::backlog, "Unconfirmed invalidations that wait for their server.");
    return families;
  }

 private:
  Stores stores_;
};

/// A listener for `StoreOptions::on_operation`. It keeps histograms of calls by operation and result, and of the time
/// spent in blocks, in a registry of which it shares ownership.
class PrometheusOperations {
 public:
  explicit PrometheusOperations(const std::shared_ptr<prometheus::Registry>& registry, std::string name = "default")
      : state_(std::make_shared<State>(registry, std::move(name))) {}

  void operator()(const Trace& trace) const {
    using Seconds = std::chrono::duration<double>;
    state_->series_of(trace).Observe(Seconds(trace.duration).count());
    if (trace.load_duration.count() > 0) state_->loads.Observe(Seconds(trace.load_duration).count());
  }

 private:
  struct State {
    State(std::shared_ptr<prometheus::Registry> target, std::string name)
        : registry(std::move(target)), store(std::move(name)) {}

    prometheus::Family<prometheus::Histogram>& family(const std::string& name, const std::string& help) const {
      return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
    }

    // Remembered, because asking the family builds a map of labels under its one lock.
    prometheus::Histogram& series_of(const Trace& trace) {
      std::pair kind(std::string(trace.operation), trace.result);
      {
        const std::shared_lock lock(mutex);
        if (const auto known = series.find(kind); known != series.end()) return *known->second;
      }
      auto& made = calls.Add(
          {{"store", store}, {"operation", kind.first}, {"result", std::string(to_string(trace.result))}}, buckets);
      const std::unique_lock lock(mutex);
      series.emplace(std::move(kind), &made);
      return made;
    }

    std::shared_ptr<prometheus::Registry> registry;
    std::string store;
    prometheus::Histogram::BucketBoundaries buckets{1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};
    prometheus::Family<prometheus::Histogram>& calls = family("cachestore_operation_seconds", "Time that calls take.");
    prometheus::Histogram& loads =
        family("cachestore_load_seconds", "Time that calls spend in their blocks.").Add({{"store", store}}, buckets);
    std::shared_mutex mutex;
    std::map<std::pair<std::string, Trace::Result>, prometheus::Histogram*> series;
  };

  std::shared_ptr<State> state_;
};

}  // namespace cachestore
