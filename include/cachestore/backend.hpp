#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <cachestore/events.hpp>
#include <cachestore/export.hpp>
#include <cachestore/options.hpp>
#include <cachestore/outcome.hpp>
#include <cachestore/time.hpp>

namespace cachestore {

/// What a key must hold for a `put` or `erase` to apply. The test and the change are one atomic step.
enum class Condition : std::uint8_t {
  none,
  absent,
  equals,     ///< Exactly `Operation::expected`.
  ends_with,  ///< Bytes that end in `Operation::expected`.
  foreign,    ///< Something for which `get` answers `Status::foreign`.
};

/// Whether a key that holds `stored` (null when absent) meets a condition.
constexpr bool holds(Condition condition, std::string_view expected, const std::string_view* stored) {
  switch (condition) {
    case Condition::none: return true;
    case Condition::absent: return stored == nullptr;
    case Condition::equals: return stored != nullptr && *stored == expected;
    case Condition::ends_with: return stored != nullptr && stored->ends_with(expected);
    case Condition::foreign: return false;
  }
  return false;
}

enum class Status : std::uint8_t {
  done,      ///< `get` found bytes; a change was applied; `ping` was answered.
  absent,    ///< `get`, or an `erase` without a condition, found nothing.
  conflict,  ///< The condition did not hold, and nothing changed.
  foreign,   ///< `get` found something that is not bytes, such as a Redis list.
  refused,   ///< The server is in order, and declined this operation: too large, out of memory, not permitted.
  failed,    ///< No usable answer. A change may have been applied, or may be later.
};

/// One step on one key. The store fills in the request and the hints; the backend sets `status` and the results.
struct Operation {
  enum class Kind : std::uint8_t {
    get,
    put,  ///< Stores `value` for at least `ttl`, eviction aside.
    erase,
    ping,  ///< Has no key; every server must answer.
    /// Sent only where `Traits::increments` is set. An absent key gets `value` for `ttl`. A live counter (see
    /// `counter_layout`) has `amount` added and keeps its expiry. Both are `done`, with the key's new bytes in
    /// `bytes`. Anything else, overflow included, is a `conflict`.
    increment,
  };

  Kind kind = Kind::get;
  Condition condition = Condition::none;
  std::string_view key{};  ///< Any bytes, the namespace included.
  std::string_view value{};
  std::string_view expected{};
  Millis ttl = never;  ///< At least 1 ms.
  std::int64_t amount = 0;
  Instant now{};  ///< For `increment`.

  // Hints. A backend may ignore them all.
  std::string_view neighbour{};  ///< When not empty, a key whose server should hold this one too.
  bool raw = false;              ///< Other clients read and write this key, so its bytes must be stored as they are.
  bool pinned = false;           ///< The value holds a lease: better not evicted.
  bool lookup = false;           ///< A caller's first read: it counts as an access, and may be answered in process.
  bool invalidates = false;      ///< Unless this is confirmed, the key's present value must never be served.
  /// The caller cares only for the key's state afterwards: an `erase` may be `done` where nothing was, and a
  /// conditional `put` where another caller stored the same bytes.
  bool quiet = false;

  Status status = Status::failed;
  /// The backend's own. What a `get` leaves here comes back with a change on condition that the key is unchanged.
  std::uint64_t revision = 0;
  std::string bytes{};
  std::string error{};  ///< For `refused` and `failed`: the cause, and never a password.

  [[nodiscard]] bool confirmed() const { return status != Status::refused && status != Status::failed; }

  void fail(std::string_view cause, Status as = Status::failed) {
    status = as;
    error = cause;
  }
};

using Batch = std::span<Operation* const>;

/// How `increment` knows a live counter: it has the size of `Operation::value` and the same first `marker_size`
/// bytes, and its expiry is after `Operation::now`. Both numbers are little-endian.
namespace counter_layout {
inline constexpr std::size_t marker_size = 6;
inline constexpr std::size_t expiry_offset = 10;  ///< Unsigned milliseconds since 1970.
inline constexpr std::size_t expiry_size = 6;
inline constexpr std::size_t count_size = 8;  ///< Signed; the last bytes.
}  // namespace counter_layout

/// A request to remove many keys.
struct Sweep {
  std::string prefix{};  ///< Literal bytes, never a pattern.
  /// Which of the keys under `prefix` go; all when null. Always null unless `Traits::lists_keys` is set.
  std::function<bool(std::string_view key)> matches{};
  Millis timeout{};  ///< For each exchange with a server; the whole sweep may take longer.
  /// When not null, is told how many more keys have gone.
  std::function<void(std::size_t)> progress{};
};

/// Hears of changes that any client makes. Called from one thread at a time.
class CACHESTORE_API Watcher {
 public:
  /// From now on every change is told. What was heard before counts for nothing.
  virtual void watching() = 0;
  virtual void changed(std::string_view key) = 0;
  /// Changes may be missed until the next `watching()`.
  virtual void lost(std::string_view cause) = 0;

 protected:
  ~Watcher() = default;
};

/// Keeps a `Watcher` told. Once it is destroyed, no more calls come.
class CACHESTORE_API Subscription {
 public:
  virtual ~Subscription() = default;
};

/// Moves bytes, and knows nothing of freshness, leases or types. Threads share it, and it does not throw.
class CACHESTORE_API Backend {
 public:
  struct Traits {
    std::size_t max_value_size = cachestore::max_value_size;  ///< Larger values are never sent.
    bool in_process = false;  ///< Bytes cannot be damaged and travel nowhere: no checksum, no compression.
    bool ordered = false;     ///< A batch applies in its order even across keys, as on a single server.
    bool lists_keys = false;  ///< `sweep` takes any prefix and `matches`. Otherwise only the store's namespace.
    bool increments = false;  ///< `Operation::Kind::increment` is understood.
    bool watches = false;     ///< `watch` works.
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The same for the backend's whole life.
  [[nodiscard]] virtual Traits traits() const = 0;

  /// Gives every operation a status by the deadline. Operations on one key apply in their order. A batch may be of
  /// any size; a large one may run past the deadline for as long as the server keeps answering.
  virtual void execute(Batch batch, Deadline deadline) = 0;

  /// Removes the chosen keys that exist from start to end of the call. True when it removed any, or cannot tell.
  virtual Outcome sweep(const Sweep& sweep) = 0;

  /// Starts, without blocking, to tell `watcher` of changes to keys under `prefix`. A forked child abandons the
  /// subscription without destroying it, and asks for another.
  virtual std::unique_ptr<Subscription> watch(std::string_view /*prefix*/, Watcher& /*watcher*/) { return nullptr; }

  /// Adds what only the backend knows, such as evictions.
  virtual void add_stats(Stats& /*stats*/) const {}
};

}  // namespace cachestore
