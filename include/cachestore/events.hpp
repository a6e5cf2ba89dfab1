#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <cachestore/export.hpp>

namespace cachestore {

/// Trouble that a call did not throw, or the end of it. No event shows a password.
struct Event {
  enum class Kind : std::uint8_t {
    server_error,    ///< A server did not confirm, or refused, part of a call.
    server_down,     ///< A server stopped answering.
    server_up,       ///< It answers again.
    bad_entry,       ///< A key held foreign or damaged bytes, or another kind of value. It counted as a miss.
    not_stored,      ///< A value could not be encoded or is past a limit.
    load_error,      ///< A block threw where no caller could be told: behind `stale_if_error`, or in a refresh.
    save_error,      ///< A write-behind save failed for the last time.
    backlog,         ///< Unconfirmed invalidations passed their bound, or were left at destruction.
    local_tier_off,  ///< The local tier is bypassed, because it cannot hear of changes.
    local_tier_on,   ///< It is in use again.
  };

  Kind kind{};
  std::string key{};  ///< Empty when the event concerns no single key.
  std::string message{};
};

/// The enumerator's name, such as "server_down".
CACHESTORE_API std::string_view to_string(Event::Kind kind);

/// One finished call, for tracing and metrics. Its views last until the listener returns.
struct Trace {
  /// Where several apply, as in a batch, it is the last in this list.
  enum class Result : std::uint8_t {
    hit,        ///< Every value came from the cache, fresh.
    stale_hit,  ///< An expired value was served.
    miss,       ///< A value was absent; for `fetch`, it was loaded.
    no_effect,  ///< A change had nothing to do.
    done,       ///< A change took effect.
    failed,     ///< A server's trouble or a refused value touched the call.
    threw,      ///< The call ended in an exception.
  };

  std::string_view operation{};  ///< The call's name, such as "fetch".
  std::string_view key{};        ///< The key, tag or glob; a batch's first key.
  std::size_t key_count{};
  Result result{};
  std::chrono::system_clock::time_point started{};
  std::chrono::nanoseconds duration{};
  std::chrono::nanoseconds load_duration{};  ///< The part of `duration` spent in the block.
};

/// The enumerator's name, such as "stale_hit".
CACHESTORE_API std::string_view to_string(Trace::Result result);

/// Totals since the store was opened. Each key that a call looks up is one hit, stale hit or miss.
struct Stats {
  std::uint64_t hits{};
  std::uint64_t misses{};
  std::uint64_t stale_hits{};
  std::uint64_t loads{};      ///< Keys for which a block ran.
  std::uint64_t errors{};     ///< Events that report trouble.
  std::uint64_t evictions{};  ///< Live entries that the memory store or the local tier dropped for room.
  std::uint64_t entries{};    ///< Records now in the memory store or the local tier.
  std::uint64_t bytes{};      ///< The memory that those take.
  std::uint64_t swept{};      ///< Keys that `clear` and `erase_matched` removed; it rises while they run.
  std::uint64_t backlog{};    ///< Unconfirmed invalidations that now wait for their server.
};

}  // namespace cachestore
