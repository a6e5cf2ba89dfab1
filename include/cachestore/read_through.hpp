#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <cachestore/cache_store.hpp>
#include <cachestore/detail/background.hpp>
#include <cachestore/detail/batch_loader.hpp>

namespace cachestore {

/// What `ReadThrough::put` does.
enum class WriteMode : std::uint8_t {
  invalidate,  ///< Saves, then erases the key.
  through,     ///< Saves, then stores the value; or erases the key, if another change came meanwhile.
  behind,      ///< Stores the value now and saves it in the background. A crash loses what is still queued.
};

/// A key part that owns its bytes, since background work keeps it.
template <class T>
concept Identifier = KeyPart<T> && std::copyable<T> && !std::is_pointer_v<T> && !std::same_as<T, std::string_view>;

/// A cache that knows its source. Each value is under `key(name, id)`. Threads share it, and it keeps working on both
/// sides of a `fork`. The store must outlive it; its destructor waits for background work.
template <Identifier Id, Cacheable Value>
  requires std::copy_constructible<Value>
class ReadThrough {
 public:
  struct Config {
    std::string name{};
    Options options{};
    /// One of the two loaders is enough. Refreshes call them on a background thread.
    std::function<Value(const Id&)> load{};
    /// Takes `const std::vector<Id>&`. Returns a vector in that order, or a map by id as `fetch_multi`'s block does.
    detail::BatchLoader<Id, Value> load_many{};
    /// From this age on, a value is reloaded in the background while it is still served.
    std::optional<Duration> refresh_after{};
    /// Puts a value in the source, or throws.
    std::function<void(const Id&, const Value&)> save{};
    WriteMode write_mode = WriteMode::invalidate;
    /// For `behind`: the most ids that wait to be saved. A `put` of another one blocks.
    std::size_t max_pending = 10'000;
    /// For `behind`: how often a save is tried before the value is reported and erased.
    int save_attempts = 5;
    /// For `behind`: the pause after a failed save. It doubles with each failure, up to 64 times this.
    Duration retry_delay = Millis(100);
  };

  /// Throws `ConfigError`.
  ReadThrough(CacheStore& store, Config config)
      : source_(std::make_unique<Source>(store, checked(std::move(config)))) {}

  Value get(const Id& id) const {
    const std::string key = source_->key_of(id);
    if (const auto unsaved = source_->unsaved(key)) return *unsaved;
    Due due;
    Value value = source_->store.fetch(key, source_->config.options, [&] { return source_->load(id); }, due);
    if (!due.positions.empty()) source_->refresh_later(key, id);
    return value;
  }

  /// In the order of `ids`, with one call of `load_many` for those that are missing.
  std::vector<Value> get_many(const std::vector<Id>& ids) const {
    std::vector<std::shared_ptr<const Value>> unsaved;
    std::vector<std::string> keys;
    std::vector<const Id*> wanted;
    for (const Id& id : ids) {
      std::string key = source_->key_of(id);
      if (unsaved.emplace_back(source_->unsaved(key))) continue;
      keys.push_back(std::move(key));
      wanted.push_back(std::addressof(id));
    }
    std::vector<Value> fetched = source_->fetch_many(keys, wanted);
    if (fetched.size() == ids.size()) return fetched;
    std::vector<Value> values;
    values.reserve(ids.size());
    auto next = fetched.begin();
    for (const auto& value : unsaved) values.push_back(value ? *value : Value(std::move(*next++)));
    return values;
  }

  /// Saves the value as `write_mode` says. What `save` throws reaches the caller, except with `behind`. The outcome
  /// has `failed()` when the cache did not confirm its part; the value is saved all the same.
  Outcome put(const Id& id, const Value& value) {
    if (!source_->config.save) throw ConfigError("cachestore: ReadThrough::put needs .save");
    Outcome outcome = source_->put(source_->key_of(id), id, value);
    return outcome.failed() ? std::move(outcome) : Outcome(true);
  }

  /// Drops the cached value. The source, and a put that is still queued for it, are untouched.
  Outcome erase(const Id& id) { return source_->store.erase(source_->key_of(id), source_->config.options); }

  /// Waits for the saves and refreshes queued so far. It has `failed()` if a save was given up since the last flush.
  Outcome flush() {
    source_->refreshes.flush();
    return source_->writes.flush();
  }

 private:
  static Config checked(Config config) {
    const auto require = [](bool holds, const char* what) {
      if (!holds) throw ConfigError(std::string("cachestore: ReadThrough needs ") + what);
    };
    if (config.refresh_after) config.options.refresh_after = config.refresh_after;
    require(!config.name.empty(), "a .name");
    require(config.load || config.load_many, ".load or .load_many");
    require(config.save || config.write_mode == WriteMode::invalidate, ".save for its .write_mode");
    require(!config.refresh_after || config.refresh_after->millis() > Millis(0), "a positive .refresh_after");
    require(config.max_pending > 0, "a positive .max_pending");
    require(config.save_attempts > 0, "a positive .save_attempts");
    require(config.retry_delay.millis() >= Millis(0), "a .retry_delay of zero or more");
    return config;
  }

  /// Stays in place for background work when its ReadThrough is moved.
  struct Source {
    CacheStore& store;
    Config config;
    detail::WriteQueue writes{store, {config.max_pending, config.save_attempts, config.retry_delay.millis()}};
    detail::RefreshQueue refreshes{store};

    Source(CacheStore& cache, Config settings) : store(cache), config(std::move(settings)) {}

    // A save or a loader may call back, so both queues must outlive both kinds of work.
    ~Source() {
      refreshes.flush();
      writes.drain();
    }

    [[nodiscard]] std::string key_of(const Id& id) const { return cachestore::key(config.name, id); }

    [[nodiscard]] std::shared_ptr<const Value> unsaved(const std::string& key) const {
      if (config.write_mode != WriteMode::behind) return nullptr;
      return std::static_pointer_cast<const Value>(writes.find(key));
    }

    [[nodiscard]] Value load(const Id& id) const {
      return config.load ? config.load(id) : Value(std::move(config.load_many({id}).front()));
    }

    [[nodiscard]] std::vector<Value> load_many(const std::vector<Id>& ids) const {
      if (config.load_many) return config.load_many(ids);
      std::vector<Value> values;
      values.reserve(ids.size());
      for (const Id& id : ids) values.push_back(config.load(id));
      return values;
    }

    std::vector<Value> fetch_many(const std::vector<std::string>& keys, const std::vector<const Id*>& ids) {
      const auto load_missing = [&](const std::vector<std::string>& missing) {
        std::unordered_map<std::string_view, const Id*> id_of;
        for (std::size_t i = 0; i < keys.size(); ++i) id_of.emplace(keys[i], ids[i]);
        std::vector<Id> missing_ids;
        missing_ids.reserve(missing.size());
        for (const std::string& key : missing) missing_ids.push_back(*id_of.at(key));
        return load_many(missing_ids);
      };
      Due due;
      std::vector<Value> values = store.fetch_multi(keys, config.options, load_missing, due);
      for (const std::size_t position : due.positions) refresh_later(keys[position], *ids[position]);
      return values;
    }

    void refresh_later(const std::string& key, const Id& id) {
      refreshes.add(key, [this, key, id] { store.refresh(key, config.options, [&] { return load(id); }); });
    }

    Outcome put(const std::string& key, const Id& id, const Value& value) {
      switch (config.write_mode) {
        case WriteMode::through: return save_and_store(key, id, value);
        case WriteMode::behind: return store_and_queue(key, id, value);
        case WriteMode::invalidate: break;
      }
      try {
        config.save(id, value);
      } catch (...) {
        store.erase(key, config.options);  // The source may have taken the value before the failure.
        throw;
      }
      return store.erase(key, config.options);
    }

    Outcome save_and_store(const std::string& key, const Id& id, const Value& value) {
      return store.write_through(key, value, config.options, [&] { config.save(id, value); });
    }

    // In this order every write is followed by a write-through, which settles any race in the source's favour.
    Outcome store_and_queue(const std::string& key, const Id& id, const Value& value) {
      const auto copy = std::make_shared<const Value>(value);
      Outcome outcome = store.write(key, value, config.options);
      try {
        writes.add(key, copy, [this, key, id, copy] { save_behind(key, id, copy); });
      } catch (...) {
        store.erase(key, config.options);
        throw;
      }
      return outcome;
    }

    void save_behind(const std::string& key, const Id& id, const std::shared_ptr<const Value>& value) {
      save_and_store(key, id, *value);
      // That displaced any later put's value, whose own turn may be far off.
      if (const auto later = unsaved(key); later && later != value) store.write(key, *later, config.options);
    }
  };

  std::unique_ptr<Source> source_;
};

}  // namespace cachestore
