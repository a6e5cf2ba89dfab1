// A call's place in the history, and its blocks. verbs.cpp makes the calls.

#include "simulation/visit.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace cachestore::simulation {
namespace {

struct LoadError {
  std::size_t value;
};

}  // namespace

Visit::Visit(World& world, Process& process, Step scope_opened)
    : world_(world),
      dice_(world.dice),
      process_(process),
      store_(process.store()),
      scope_opened_(scope_opened),
      call_(world.history.calls.emplace_back(Call{.number = world.history.calls.size(), .process = process.number()})),
      keys_{dice_.below(world.scenario.keys)},
      key_(key_name(keys_.front())) {
  choose_options();
}

void Visit::choose_options() {
  const Scenario& scenario = world_.scenario;
  options_.raw = scenario.raw;
  options_.expires_in = call_.lifetime = dice_.one_of({Millis(4), Millis(10), Millis(25), never});
  if (dice_.percent(75)) options_.race_condition_ttl = call_.race_condition_ttl = scenario.race_condition_ttl;
  if (dice_.percent(75)) options_.stale_if_error = call_.stale_if_error = scenario.stale_if_error;
  if (dice_.percent(scenario.versioned)) options_.version = call_.version = dice_.one_of({"a", "a", "b"});
  if (dice_.percent(scenario.tagged)) call_.tags = dice_.one_of({1U, 1U, 2U, 3U});
  for (int tag = 0; tag < Scenario::tag_count; ++tag) {
    if ((call_.tags & only(tag)) != 0) options_.tags.push_back(tag_name(tag));
  }
}

void Visit::choose_batch() {
  for (int more = 1 + dice_.below(2); more > 0; --more) keys_.push_back(dice_.below(world_.scenario.keys));
}

std::vector<std::string> Visit::key_names() const {
  std::vector<std::string> names(keys_.size());
  std::ranges::transform(keys_, names.begin(), key_name);
  return names;
}

void Visit::begin(Verb verb, std::string_view name) {
  call_.verb = verb;
  for (const int key : keys_) call_.keys |= only(key);
  call_.begin = world_.step();
  call_.horizon = std::min({call_.begin, process_.horizon(), scope_opened_});
  call_.troubled = nested_ || process_.has_backlog();
  if (!world_.tracing) return;
  world_.say("#{} on store {}{}: {} {}; expires_in {}, race {}, stale {}, version {}, tags [{}]", call_.number,
             call_.process, scope_opened_ == not_yet ? "" : " in a scope", name, fmt::join(key_names(), " "),
             call_.lifetime == never ? "never" : std::to_string(call_.lifetime.count()),
             call_.race_condition_ttl.count(), call_.stale_if_error.count(), call_.version.value_or("none"),
             fmt::join(options_.tags, " "));
}

void Visit::perform(Action action) {
  Call* const outer = std::exchange(world_.current_call(), &call_);
  try {
    (this->*action)();
  } catch (const LoadError& error) {
    call_.caught = error.value;
    call_.failed = everything;
    call_.troubled = true;
  } catch (const CounterError&) {
    call_.failed = everything;
  } catch (const std::exception& error) {
    world_.surprise = fmt::format("#{} threw: {}", call_.number, error.what());
  }
  world_.current_call() = outer;
  if (call_.crashed) return;
  call_.end = world_.step();
  call_.troubled = call_.troubled || process_.has_backlog();
  world_.say("#{} ends{}", call_.number, call_.caught ? " by an exception" : call_.failed != 0 ? ", failed" : "");
}

std::size_t Visit::new_value(int key) {
  Value& value = world_.history.values.emplace_back(Value{.call = &call_, .key = key});
  value.origin = &value;
  return world_.history.values.size() - 1;
}

std::string Visit::value_to_write(int key) {
  const std::size_t value = new_value(key);
  world_.history.values[value].expiry = world_.simulator.time() + call_.lifetime;
  return std::to_string(value);
}

std::vector<std::string> Visit::load(const std::vector<std::string>& keys, Fill& fill) {
  std::deque<Value>& values = world_.history.values;
  const std::size_t first = values.size();
  // For a claim that did not pass through the link.
  if (world_.scenario.in_process)
    call_.lease_end = std::min(call_.lease_end, world_.simulator.time() + Scenario::lock_ttl);
  std::vector<std::string> texts;
  for (const std::string& key : keys) {
    texts.push_back(std::to_string(new_value(key[1] - '0')));
    if (call_.crashed) continue;
    values.back().born = world_.step();
    world_.say("    #{} begins its block for {}: v{}", call_.number, key, texts.back());
  }
  const auto loaded = [&](auto change) {
    for (std::size_t i = 0; i < keys.size(); ++i) change(values[first + i]);
  };
  if (dice_.percent(25)) {
    world_.simulator.sleep(Millis(dice_.one_of({2, 6, 12, 30})));
  } else {
    world_.simulator.pause();
  }
  try {
    if (dice_.percent(world_.scenario.odd_blocks)) misbehave(fill, first);
  } catch (const LoadError&) {
    loaded([](Value& value) { value.threw = true; });
    throw;
  }
  const Millis lifetime = fill.lifetime() ? fill.lifetime()->millis() : call_.lifetime;
  loaded([&](Value& value) { value.expiry = world_.simulator.time() + lifetime; });
  return texts;
}

void Visit::misbehave(Fill& fill, std::size_t value) {
  call_.troubled = true;
  const int choice = dice_.below(8);
  if (choice < 4) {
    world_.say("    #{}'s block throws", call_.number);
    throw LoadError{value};
  }
  if (choice == 4) {
    world_.say("    #{}'s block skips", call_.number);
    fill.skip();
  } else if (choice == 5) {
    fill.expires_in(Millis(dice_.one_of({0, 5, 50})));
  } else if (!nested_ && !call_.crashed) {
    Visit inner(world_, process_, scope_opened_);
    inner.nested_ = true;
    inner.perform(&Visit::fetch);
  }
}

void Visit::answer(int key, const std::string& text) {
  if (call_.crashed) return;
  world_.say("    #{} gets v{} for {}", call_.number, text, key_name(key));
  call_.answers.push_back({key, std::stoul(text)});
}

void Visit::settle(const Outcome& outcome, Set keys) {
  if (outcome.failed()) call_.failed |= keys;
  if (outcome) call_.took_effect |= keys;
}

}  // namespace cachestore::simulation
