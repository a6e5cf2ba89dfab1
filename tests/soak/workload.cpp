#include "soak/workload.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <sstream>
#include <thread>
#include <vector>

#include <cachestore/cachestore.hpp>

namespace cachestore::soak {
namespace {

using namespace std::chrono_literals;

constexpr auto mean_pause = 40ms;
constexpr auto lock_ttl = 2s;
constexpr auto race_window = 300ms;
constexpr auto steady_life = 400ms;
/// Requests that a fault held back may still land, and breakers still be open, for this long after it.
constexpr auto aftermath = 700ms;
/// Far more than a timeout, a wait for another loader and a stop of the process add up to.
constexpr auto longest_call = 20s;

/// A cached value, which tells where it came from.
struct Receipt {
  std::string key;
  Time block_began;  ///< `Time::max()` for a written value, which may land after a later call.
  Time expires_at;

  [[nodiscard]] std::string text(std::size_t padding) const {
    return fmt::format("{} {} {} {:.<{}}", key, block_began.time_since_epoch().count(),
                       expires_at.time_since_epoch().count(), "", padding);
  }

  static Receipt parse(const std::string& text) {
    std::string key;
    Time::rep began = 0;
    Time::rep expires = 0;
    std::istringstream(text) >> key >> began >> expires;
    return {key, Time(Time::duration(began)), Time(Time::duration(expires))};
  }
};

Time floor_of(const Floors& floors, std::size_t row) {
  return std::max({floors.at(row).get(), floors.at(scope::tag_of(row)).get(), floors.at(scope::everything).get()});
}

/// One thread's calls.
class Caller {
 public:
  Caller(CacheStore& store, Ledger& ledger, Floors& own, const Floors& others, std::uint32_t seed)
      : store_(store), ledger_(ledger), own_(own), others_(others), random_(seed) {}

  void run() {
    while (!ledger_.stopping) {
      std::this_thread::sleep_for(mean_pause * below(2000) / 1000);
      began_ = now();
      try {
        call();
      } catch (const std::exception& error) {
        ledger_.report_violation(fmt::format("a call threw: {}", error.what()));
      }
      if (now() - began_ > longest_call) ledger_.report_violation(fmt::format("a call took over {}", longest_call));
      ++ledger_.calls;
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  static std::string key_of(std::size_t row) { return key("row", row); }
  static std::string tag_of(std::size_t row) { return key("tag", scope::tag_of(row)); }

  /// Rows with one tag share their options, so a batch of them is one call.
  [[nodiscard]] Options options_for(std::size_t row) const {
    return {.expires_at = began_ + (row % 4 < 2 ? 30'000ms : 500ms),
            .race_condition_ttl = row % 2 == 0 ? race_window : 0ms,
            .lock_ttl = lock_ttl,
            .wait_timeout = 3s,
            .tags = {tag_of(row)}};
  }

  void call() {
    const std::size_t row = below(row_count);
    const std::size_t choice = below(1000);
    if (choice < 500) {
      fetch(row);
    } else if (choice < 750) {
      fetch_steady(row % steady_row_count);
    } else if (choice < 830) {
      fetch_batch(row);
    } else if (choice < 920) {
      read(row);
    } else if (choice < 950) {
      store_.increment(key("counter", row % 4));
    } else if (choice < 980) {
      invalidate(row, [&] { return store_.erase(key_of(row)); });
    } else if (choice < 997) {
      write(row);
    } else if (below(100) != 0) {
      invalidate(scope::tag_of(row), [&] { return store_.invalidate_tag(tag_of(row)); });
    } else {
      clear();
    }
  }

  std::string load(const std::string& key, const Options& options) {
    const Receipt receipt{key, now(), options.expires_at.value_or(Time::max())};
    ++ledger_.loads;
    std::this_thread::sleep_for(1ms * below(8));
    return receipt.text(below(20) == 0 ? below(50'000) : below(200));
  }

  [[nodiscard]] Time floor(std::size_t row) const { return std::max(floor_of(own_, row), floor_of(others_, row)); }

  void check(const std::string& key, const std::string& value, const Options& options, Time floor) {
    const Receipt receipt = Receipt::parse(value);
    ++ledger_.values_checked;
    if (receipt.key != key) {
      ledger_.report_violation(fmt::format("{} gave the value of '{:.40}'", key, receipt.key));
    } else if (receipt.block_began < floor) {
      ledger_.report_violation(fmt::format("{} gave a value loaded {} before an invalidation", key,
                                           std::chrono::ceil<Millis>(floor - receipt.block_began)));
    }
    const bool just_loaded = receipt.block_began >= began_ && receipt.block_began != Time::max();
    const auto overdue = began_ - 2 * options.race_condition_ttl.value_or(0ms).millis() - receipt.expires_at;
    if (!just_loaded && overdue > 2ms) {
      ledger_.report_violation(fmt::format("{} gave a value {} too late", key, std::chrono::ceil<Millis>(overdue)));
    }
  }

  void fetch(std::size_t row) {
    const std::string key = key_of(row);
    const Options options = options_for(row);
    const Time floor_before = floor(row);
    check(key, store_.fetch(key, options, [&] { return load(key, options); }), options, floor_before);
  }

  void read(std::size_t row) {
    const Time floor_before = floor(row);
    if (const auto value = store_.read(key_of(row))) check(key_of(row), *value, options_for(row), floor_before);
  }

  void fetch_batch(std::size_t first_row) {
    const Options options = options_for(first_row);
    std::vector<std::string> keys;
    std::vector<Time> floors;
    for (std::size_t i = 0; i < 4; ++i) {
      const std::size_t row = (first_row + i * tag_count) % row_count;
      keys.push_back(key_of(row));
      floors.push_back(floor(row));
    }
    const auto values = store_.fetch_multi(keys, options, [&](const std::vector<std::string>& missing) {
      std::vector<std::string> loaded = missing;
      for (std::string& key : loaded) key = load(key, options);
      return loaded;
    });
    for (std::size_t i = 0; i < keys.size(); ++i) check(keys[i], values[i], options, floors[i]);
  }

  // Nobody invalidates these, so in a calm spell a load while the last one's value is fresh is one too many.
  void fetch_steady(std::size_t row) {
    const std::string name = key("steady", row);
    const Options options{
        .expires_in = steady_life, .race_condition_ttl = row % 2 == 0 ? race_window : 0ms, .lock_ttl = lock_ttl};
    std::optional<Time> previous;
    Time loaded_at;
    const std::string value = store_.fetch(name, options, [&] {
      previous = ledger_.last_load.at(row).exchange(began_);
      loaded_at = now();
      return load(name, options);
    });
    // A call reports its trouble as it ends, so only now is it known whether the spell was calm.
    if (previous && std::min(*previous, began_) > ledger_.troubled_until.get() + aftermath) {
      ++ledger_.loads_checked;
      // The extension that covers a load is the shortest time for which it rules out another.
      if (loaded_at + 2ms < *previous + std::min(steady_life, race_window)) {
        ledger_.report_violation(fmt::format("{} was loaded twice while the server was healthy", name));
      }
    }
    check(name, value, options, {});
  }

  void write(std::size_t row) {
    const Options options = options_for(row);
    const Receipt receipt{key_of(row), Time::max(), *options.expires_at};
    invalidate(row, [&] { return store_.write(receipt.key, receipt.text(below(200)), options); });
  }

  void clear() {
    ledger_.troubled_until.raise(now() + 1s);
    invalidate(scope::everything, [&] { return store_.clear(); });
    ledger_.troubled_until.raise(now());
  }

  // One that failed binds only this store.
  void invalidate(std::size_t scope, const auto& apply) {
    const bool failed = apply().failed();
    own_.at(scope).raise(began_);
    if (!failed) ledger_.confirmed.at(scope).raise(began_);
    ++(failed ? ledger_.unconfirmed : ledger_.invalidations);
  }

  CacheStore& store_;
  Ledger& ledger_;
  Floors& own_;
  const Floors& others_;
  std::mt19937 random_;
  Time began_;
};

}  // namespace

void work(const Workload& workload, Ledger& ledger) {
  const auto note_trouble = [&](const Event& event) {
    ledger.troubled_until.raise(now());
    if (event.kind == Event::Kind::bad_entry) ledger.report_violation(event.key + ": " + event.message);
  };
  const auto store = open(workload.url, {.on_event = note_trouble});
  Floors own;
  const Floors& others = workload.local_tier ? ledger.aged : ledger.confirmed;
  std::mt19937 seeds(workload.seed);
  std::vector<std::jthread> threads(workload.threads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, seed = seeds()] { Caller(*store, ledger, own, others, seed).run(); });
  }
  // A backlog can still turn into a clear, and hides its keys from this store.
  while (!ledger.stopping) {
    if (store->stats().backlog > 0) ledger.troubled_until.raise(now());
    std::this_thread::sleep_for(50ms);
  }
}

}  // namespace cachestore::soak
