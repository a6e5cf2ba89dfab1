#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cachestore/backend.hpp>
#include <cachestore/detail/transfer.hpp>

#include "store/engine.hpp"
#include "store/settings.hpp"

namespace cachestore::detail {

/// One public call: its settings, its time budget and its scratch memory. Listeners are told when it ends, so that a
/// slow one holds up no lease and no other caller.
class Call {
 public:
  /// Throws `std::invalid_argument` for an empty key or wrong options.
  Call(Engine& engine, std::string_view operation, KeyViews keys, const Options& options);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] Instant now() const { return engine.clock.now(); }
  [[nodiscard]] std::pmr::memory_resource* arena() {
    return arena_ ? &*arena_ : &arena_.emplace(scratch_.data(), scratch_.size());
  }

  /// The backend's name for a user's key, and for the library's records. Each lasts as long as the call.
  std::string_view name_of(std::string_view key);
  std::string_view lease_name_of(std::string_view name);
  std::string_view tag_name_of(std::string_view tag);

  /// Runs a batch on what is left of the timeout, and reports its trouble.
  void execute(Batch batch);
  void execute(Operation& operation) {
    Operation* const only = &operation;
    execute({&only, 1});
  }
  void execute(std::span<Operation> operations);

  /// For a call that goes on because of other callers, not because of the server.
  void renew_budget();

  void report(Event::Kind kind, std::string_view key, std::string message);

  /// Counts a looked-up key as a hit, stale hit or miss.
  void count(Trace::Result result);
  void note(Trace::Result result) { result_ = std::max(result_, result); }
  void note(const Outcome& outcome);
  Outcome noted(Outcome outcome) {
    note(outcome);
    return outcome;
  }

  /// Runs the user's block, on the trace's account.
  void run_block(FunctionRef<void()> block);

  Engine& engine;
  const KeyViews keys;
  Settings settings;

 private:
  std::string_view join(std::string_view first, std::string_view second, std::string_view third);
  void report_trouble(const Operation& operation);

  std::string_view operation_;
  Deadline::duration budget_{};
  std::vector<Event> events_;
  Trace::Result result_ = Trace::Result::hit;
  std::chrono::system_clock::time_point started_;
  Deadline began_;
  Deadline::duration load_duration_{};
  int exceptions_before_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 2048> scratch_;
  std::optional<std::pmr::monotonic_buffer_resource> arena_;
};

/// What an unconditional change came to.
inline Outcome outcome_of(const Operation& change) {
  return change.confirmed() ? Outcome(change.status == Status::done) : Outcome::failure(change.error);
}

inline std::vector<std::string_view> views_of(std::span<const std::string> keys) { return {keys.begin(), keys.end()}; }

}  // namespace cachestore::detail
