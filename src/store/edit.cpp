#include "store/edit.hpp"

#include <algorithm>
#include <vector>

#include "store/removal.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

Change without_lease(const Call& call, const Slot& slot, Outcome outcome, Instant now) {
  Change change{.kind = Change::Kind::erase};
  if (const Entry* const value = slot.kept(now)) {
    Entry entry = *value;
    entry.lease.reset();
    change = Change::store(repack(call, entry, now));
  }
  change.outcome = std::move(outcome);
  return change;
}

// Tries once. Leaves in `slots` those that had changed.
void attempt(Call& call, std::vector<Slot*>& slots, EditRules rules, Decide decide, std::span<Outcome> outcomes) {
  const Instant now = call.now();
  std::vector<Packed> values;
  std::vector<Operation> writes;
  std::vector<Slot*> written;
  values.reserve(slots.size());
  for (Slot* slot : slots) {
    if (slot->is_offline()) {
      outcomes[slot->position] = Outcome::failure(slot->read.error);
      continue;
    }
    Change change = decide(*slot, now);
    if (change.kind == Change::Kind::none && slot->entry && slot->entry->lease) {
      change = without_lease(call, *slot, std::move(change.outcome), now);
    }
    outcomes[slot->position] = std::move(change.outcome);
    const bool erases = change.kind == Change::Kind::erase;
    if (change.kind == Change::Kind::none || (erases && slot->read.status == Status::absent)) continue;

    Operation& write =
        writes.emplace_back(unless_changed(erases ? Operation::Kind::erase : Operation::Kind::put, slot->read));
    write.value = values.emplace_back(std::move(change.packed)).bytes;
    write.ttl = values.back().ttl;
    write.invalidates = rules.invalidates;
    written.push_back(slot);
  }
  call.execute(writes);

  slots.clear();
  for (std::size_t i = 0; i < writes.size(); ++i) {
    if (writes[i].status == Status::conflict) slots.push_back(written[i]);
    if (!writes[i].confirmed()) outcomes[written[i]->position] = Outcome::failure(writes[i].error);
  }
}

/// Spreads out callers that keep colliding, so that nearly every try succeeds instead of one in each round.
class Backoff {
 public:
  explicit Backoff(Call& call) : call_(call) {}

  /// False once the call's `wait_timeout` is over, and a few tries have been made.
  bool pause() {
    Scheduler& scheduler = call_.engine.scheduler;
    call_.renew_budget();
    const Deadline now = scheduler.now();
    if (++conflicts_ == 1) {
      give_up_ = after(now, call_.settings.wait_timeout);
      tried_ = now;
      return true;
    }
    if (now >= give_up_ && conflicts_ > min_tries) return false;
    window_ = std::min<Deadline::duration>(2 * std::max(window_, now - tried_), longest_window);
    const auto random = scheduler.random() % static_cast<std::uint64_t>(window_.count() + 1);
    scheduler.sleep_until(now + Deadline::duration(random));
    tried_ = scheduler.now();
    return true;
  }

 private:
  static constexpr int min_tries = 8;
  static constexpr auto longest_window = 50ms;

  Call& call_;
  int conflicts_ = 0;
  Deadline give_up_;
  Deadline tried_;
  Deadline::duration window_{};
};

}  // namespace

Change Change::store(Packed packed) {
  Outcome outcome = packed.refused() ? Outcome::failure(packed.refusal) : Outcome(true);
  const Kind kind = packed.refused() || packed.ttl <= Millis(0) ? Kind::erase : Kind::put;
  return {kind, std::move(packed), std::move(outcome)};
}

void edit(Call& call, EditRules rules, Decide decide, std::span<Outcome> outcomes) {
  std::pmr::vector<Slot> slots(call.arena());
  std::vector<Slot*> pending;
  slots.reserve(call.keys.size());
  for (std::size_t position = 0; position < call.keys.size(); ++position) {
    pending.push_back(&slots.emplace_back(call, position));
    slots.back().read.invalidates = rules.invalidates;
  }
  if (call.settings.raw) stop_raw_loads(call, rules.invalidates);

  if (!rules.expects_absent) look(call, pending, Reading::direct);
  attempt(call, pending, rules, decide, outcomes);
  for (Backoff backoff(call); !pending.empty() && backoff.pause();) {
    look(call, pending, Reading::direct);
    attempt(call, pending, rules, decide, outcomes);
  }
  for (Slot* slot : pending) {
    slot->read.fail("other callers kept changing the key until wait_timeout was over");
    call.report(Event::Kind::server_error, slot->key, slot->read.error);
    outcomes[slot->position] = Outcome::failure(slot->read.error);
  }

  std::vector<Operation> removals;
  for (const Slot& slot : slots) {
    call.note(outcomes[slot.position]);
    if (rules.invalidates && slot.is_offline() && fault_in_key(slot.key) == nullptr) {
      removals.push_back(removal_of(slot.name()));
    }
  }
  call.execute(removals);
}

}  // namespace cachestore::detail
