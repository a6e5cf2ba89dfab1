#include "store/removal.hpp"

#include <fmt/format.h>

#include <cachestore/cache_store.hpp>

#include "entry/glob.hpp"
#include "entry/names.hpp"
#include "store/slot.hpp"

namespace cachestore {
namespace detail {
namespace {

Operation lease_removal_of(Call& call, std::string_view name, bool invalidates) {
  return {.kind = Operation::Kind::erase,
          .key = call.lease_name_of(name),
          .neighbour = name,
          .invalidates = invalidates,
          .quiet = true};
}

Outcome erase_tags(Call& call) {
  std::pmr::vector<Operation> removals(call.arena());
  for (const std::string_view tag : call.keys) {
    if (fault_in_key(tag) == nullptr) removals.push_back(removal_of(call.tag_name_of(tag)));
  }
  call.execute(removals);
  const auto failed = std::ranges::find_if_not(removals, &Operation::confirmed);
  return call.noted(failed == removals.end() ? Outcome(true) : outcome_of(*failed));
}

void require_namespace(const Engine& engine, std::string_view operation) {
  if (!engine.prefix.empty() || engine.traits.in_process) return;
  throw ConfigError(
      fmt::format("cachestore: {} needs a namespace; with bare keys it would remove other clients' too", operation));
}

Outcome sweep(Call& call, Sweep request) {
  Engine& engine = call.engine;
  request.timeout = engine.timeout;
  request.progress = [&engine](std::size_t removed) { engine.swept += removed; };
  Outcome outcome = engine.backend->sweep(request);
  if (outcome.failed()) call.report(Event::Kind::server_error, {}, outcome.error());
  return outcome;
}

}  // namespace

void execute_after_raw_leases(Call& call, std::span<Operation> changes) {
  std::pmr::vector<Operation> leases(call.arena());
  std::pmr::vector<Operation*> batch(call.arena());
  leases.reserve(changes.size());
  batch.reserve(2 * changes.size());
  for (const Operation& change : changes)
    batch.push_back(&leases.emplace_back(lease_removal_of(call, change.key, true)));
  if (!call.engine.traits.ordered) {
    call.execute(batch);
    batch.clear();
  }
  for (Operation& change : changes) batch.push_back(&change);
  call.execute(batch);

  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (changes[i].confirmed() && !leases[i].confirmed()) changes[i].fail(leases[i].error);
  }
}

void stop_raw_loads(Call& call, bool invalidates) {
  std::pmr::vector<Operation> leases(call.arena());
  for (const std::string_view key : call.keys) {
    if (fault_in_key(key) == nullptr) leases.push_back(lease_removal_of(call, call.name_of(key), invalidates));
  }
  call.execute(leases);
}

void erase_keys(Call& call, std::span<Outcome> outcomes) {
  std::pmr::vector<Operation> removals(call.arena());
  removals.reserve(call.keys.size());
  for (const std::string_view key : call.keys) {
    if (fault_in_key(key) == nullptr) removals.push_back(removal_of(call.name_of(key)));
  }
  // Always: the caller of `erase` need not know that the key is raw.
  execute_after_raw_leases(call, removals);
  auto removal = removals.begin();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    outcomes[i] = call.noted(fault_in_key(call.keys[i]) == nullptr ? outcome_of(*removal++) : Outcome(false));
  }
}

}  // namespace detail

Outcome CacheStore::erase(Key key, const Options& options) {
  const std::string_view view = key.view();
  detail::Call call(*engine_, "erase", {&view, 1}, options);
  Outcome outcome;
  erase_keys(call, {&outcome, 1});
  return outcome;
}

std::vector<Outcome> CacheStore::erase_multi(const Keys& keys, const Options& options) {
  const auto views = detail::views_of(keys.view());
  detail::Call call(*engine_, "erase_multi", views, options);
  std::vector<Outcome> outcomes(views.size());
  erase_keys(call, outcomes);
  return outcomes;
}

Outcome CacheStore::invalidate_tag(Key tag) {
  const std::string_view view = tag.view();
  detail::Call call(*engine_, "invalidate_tag", {&view, 1}, {});
  return detail::erase_tags(call);
}

Outcome CacheStore::invalidate(const Strings& keys, const Strings& tags) {
  Outcome result(true);
  if (!keys.empty()) {
    for (Outcome& outcome : erase_multi(keys)) {
      if (outcome.failed()) result = std::move(outcome);
    }
  }
  if (tags.empty()) return result;
  const auto views = detail::views_of(tags);
  detail::Call call(*engine_, "invalidate_tag", views, {});
  Outcome outcome = detail::erase_tags(call);
  return outcome.failed() ? outcome : result;
}

Outcome CacheStore::erase_matched(Key glob) {
  const std::string_view view = glob.view();
  detail::Call call(*engine_, "erase_matched", {&view, 1}, {});
  detail::require_namespace(*engine_, "erase_matched");
  if (!engine_->traits.lists_keys) {
    throw Unsupported(
        fmt::format("cachestore: {} cannot list keys, so erase_matched cannot work there; "
                    "give the entries tags and use invalidate_tag",
                    backend_name()));
  }
  // Matched here, since a server's own glob would also take the records of tags.
  const detail::Glob pattern(view);
  const auto matches = [pattern, skip = engine_->prefix.size()](std::string_view name) {
    const auto key = detail::key_of(name.substr(std::min(skip, name.size())));
    return key && pattern.matches(*key);
  };
  return call.noted(detail::sweep(call, {.prefix = engine_->prefix + pattern.literal_prefix(), .matches = matches}));
}

Outcome CacheStore::clear() {
  detail::Call call(*engine_, "clear", {}, {});
  detail::require_namespace(*engine_, "clear");
  Outcome outcome = detail::sweep(call, {.prefix = engine_->prefix});
  return call.noted(outcome.failed() ? std::move(outcome) : Outcome(true));
}

}  // namespace cachestore
