#pragma once

#define CATCH_CONFIG_ENABLE_OPTIONAL_STRINGMAKER
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "rig.hpp"
#include "threads.hpp"

template <>
struct Catch::StringMaker<cachestore::Outcome> {
  static std::string convert(const cachestore::Outcome& outcome) {
    if (outcome.failed()) return "failed: " + outcome.error();
    return outcome ? "took effect" : "no effect";
  }
};

namespace cachestore::contract {

using namespace std::chrono_literals;

using Texts = std::vector<std::string>;
using TextBlock = std::function<std::string(Fill&)>;

struct SourceDown : std::runtime_error {
  SourceDown() : runtime_error("the source is down") {}
};

inline TextBlock gives(std::string value) {
  return [value = std::move(value)](Fill&) { return value; };
}
inline std::string fails(Fill& /*fill*/) { throw SourceDown(); }

inline bool no_effect(const Outcome& outcome) { return !outcome && !outcome.failed(); }

/// Bytes that do not compress, the same in every run.
std::string noise(std::size_t size);

/// Two stores, `a` and `b`, on one backend, with a namespace of their own and a clock that stands still.
class Fixture {
 public:
  explicit Fixture(const Options& defaults = {});

  /// A further store with the same clock and listener.
  std::unique_ptr<CacheStore> open(const std::string& in_namespace, const Options& defaults = {});
  [[nodiscard]] std::string server_key(const std::string& key) const { return name_space + ':' + key; }

  template <class Rep, class Period>
  void advance(std::chrono::duration<Rep, Period> step) {
    clock->advance(step);
  }

  /// Whether a store shows another's change: at once, or with a local tier in good time. It may move the clock.
  bool settles(const std::function<bool()>& shown);
  /// Whether both stores come to read this under the key.
  bool both_read(const std::string& key, const std::optional<std::string>& value, const Options& options = {});

  std::vector<Event> events(Event::Kind kind);

  // These make the single call, or in a `BothWays` the batched one beside another key.
  std::string fetch(CacheStore& store, const std::string& key, const Options& options, const TextBlock& block) const;
  std::optional<std::string> read(CacheStore& store, const std::string& key, const Options& options = {}) const;
  Outcome write(CacheStore& store, const std::string& key, const std::string& value, const Options& options = {}) const;
  Outcome erase(CacheStore& store, const std::string& key, const Options& options = {}) const;

  const Rig::Abilities can = rig().abilities();
  const std::string name_space;
  const std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();

 protected:
  bool batched_ = false;

 private:
  std::mutex mutex_;
  std::vector<Event> events_;
  std::unique_ptr<CacheStore> first_;
  std::unique_ptr<CacheStore> second_;

 public:
  CacheStore& a;
  CacheStore& b;  ///< The same as `a` where the rig's stores share nothing.
};

/// Runs its test twice: with single calls, and with batched ones.
class BothWays : public Fixture {
 public:
  explicit BothWays(const Options& defaults = {});

 private:
  std::optional<Catch::ScopedMessage> note_;
};

/// A `fetch` on a thread of its own.
std::future<std::string> fetch_later(const Fixture& fixture, CacheStore& store, const std::string& key,
                                     const Options& options, const TextBlock& block);

/// A `fetch` that has entered its block, and stays there until `finish`.
class HeldLoad {
 public:
  HeldLoad(const Fixture& fixture, CacheStore& store, const std::string& key, const Options& options,
           const TextBlock& block);
  ~HeldLoad() { release_.open(); }

  /// What the `fetch` returns or throws.
  std::string finish();

 private:
  Gate entered_;
  Gate release_;
  std::future<std::string> result_;
};

}  // namespace cachestore::contract
