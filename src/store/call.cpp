#include "store/call.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>

#include "entry/names.hpp"
#include "layers/layer.hpp"

namespace cachestore::detail {
namespace {

// A batch this large takes its time on a healthy server too.
constexpr std::size_t long_batch = 1000;

}  // namespace

// NOLINTNEXTLINE(*-member-init): scratch memory is written before it is read.
Call::Call(Engine& call_engine, std::string_view operation, KeyViews call_keys, const Options& options)
    : engine(call_engine), keys(call_keys), settings(engine.defaults.with(options)), operation_(operation) {
  if (std::ranges::any_of(keys, &std::string_view::empty)) {
    throw std::invalid_argument("cachestore: " + std::string(operation) + " was given an empty key");
  }
  renew_budget();
  if (!engine.on_operation) return;
  started_ = std::chrono::system_clock::now();
  began_ = Deadline::clock::now();
  exceptions_before_ = std::uncaught_exceptions();
}

Call::~Call() {
  if (engine.on_operation) {
    notify(engine.on_operation,
           Trace{.operation = operation_,
                 .key = keys.empty() ? std::string_view() : keys.front(),
                 .key_count = keys.size(),
                 .result = std::uncaught_exceptions() > exceptions_before_ ? Trace::Result::threw : result_,
                 .started = started_,
                 .duration = Deadline::clock::now() - began_,
                 .load_duration = load_duration_});
  }
  for (const Event& event : events_) engine.reporter->report(event);
}

std::string_view Call::join(std::string_view first, std::string_view second, std::string_view third) {
  if (first.empty() && third.empty()) return second;
  const std::size_t size = first.size() + second.size() + third.size();
  char* const joined = static_cast<char*>(arena()->allocate(size, 1));
  char* end = joined;
  for (const std::string_view part : {first, second, third}) end = std::copy(part.begin(), part.end(), end);
  return {joined, size};
}

std::string_view Call::name_of(std::string_view key) { return join(engine.prefix, key, key_suffix(key)); }
std::string_view Call::lease_name_of(std::string_view name) { return join({}, name, lease_suffix); }
std::string_view Call::tag_name_of(std::string_view tag) { return join(engine.prefix, tag, tag_suffix); }

void Call::renew_budget() { budget_ = after(Deadline(), engine.timeout).time_since_epoch(); }

void Call::execute(Batch batch) {
  if (batch.empty()) return;
  if (engine.traits.in_process) {
    engine.backend->execute(batch, Deadline::max());
  } else {
    const Deadline sent = engine.scheduler.now();
    engine.backend->execute(batch, budget_.count() > 0 ? sent + budget_ : no_time_left);
    budget_ -= engine.scheduler.now() - sent;
  }

  const auto trouble = std::ranges::find_if_not(batch, &Operation::confirmed);
  if (trouble != batch.end()) report_trouble(**trouble);
  // Keys whose server failed drop out of the call. Those on a server that answers must not pay for them.
  const bool lost_some = trouble != batch.end() && !engine.traits.ordered;
  if (lost_some ? std::ranges::any_of(batch, &Operation::confirmed)
                : trouble == batch.end() && batch.size() > long_batch) {
    renew_budget();
  }
}

void Call::execute(std::span<Operation> operations) {
  if (operations.size() == 1) {
    execute(operations.front());
    return;
  }
  std::vector<Operation*> batch;
  batch.reserve(operations.size());
  for (Operation& operation : operations) batch.push_back(&operation);
  execute(batch);
}

void Call::report_trouble(const Operation& operation) {
  const std::string_view name = operation.key.substr(std::min(engine.prefix.size(), operation.key.size()));
  report(Event::Kind::server_error, key_of(name).value_or(keys.size() == 1 ? keys.front() : ""), operation.error);
}

void Call::report(Event::Kind kind, std::string_view key, std::string message) {
  if (kind == Event::Kind::server_error || kind == Event::Kind::not_stored) note(Trace::Result::failed);
  events_.push_back({kind, std::string(key), std::move(message)});
}

void Call::count(Trace::Result result) {
  Tally& tally = engine.tallies.local();
  if (result == Trace::Result::hit) {
    tally.hits.add();
  } else {
    (result == Trace::Result::stale_hit ? tally.stale_hits : tally.misses).add();
  }
  note(result);
}

void Call::note(const Outcome& outcome) {
  if (outcome.failed()) {
    note(Trace::Result::failed);
  } else {
    note(outcome ? Trace::Result::done : Trace::Result::no_effect);
  }
}

void Call::run_block(FunctionRef<void()> block) {
  if (!engine.on_operation) {
    block();
    return;
  }
  struct Timer {
    Deadline::duration& total;
    Deadline began = Deadline::clock::now();
    ~Timer() { total += Deadline::clock::now() - began; }
  } const timer{load_duration_};
  block();
}

}  // namespace cachestore::detail
