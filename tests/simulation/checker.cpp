#include "simulation/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace cachestore::simulation {
namespace {

bool covers(Set set, int key) { return (set & only(key)) != 0; }
bool overlaps(const Call& call, Step from, Step to) { return call.begin <= to && from <= call.end; }

/// From when a change outdates a load.
Step start_of(const Call& change) { return change.verb == Verb::write_through ? change.saved : change.begin; }

/// A written value is as old as its arrival: an unconfirmed write may land late.
Step age_of(const Value& value) { return value.origin->born != not_yet ? value.origin->born : value.origin->stored; }

/// Whether a change is replayed, and hidden from its own store, when the server does not confirm it.
bool is_invalidation(Verb verb) {
  return verb == Verb::write || verb == Verb::write_through || verb == Verb::erase || verb == Verb::invalidate_tag ||
         verb == Verb::expire;
}

/// Whether `call` must see the change to a key.
bool binds(const Call& change, const Call& call, int key) {
  if (!covers(change.keys, key) || change.crashed) return false;
  if (covers(change.failed, key) && !is_invalidation(change.verb)) return false;
  if (change.process == call.process) return change.end < call.begin;
  return (covers(change.failed, key) ? change.replayed : change.end) < call.horizon;
}

bool outdates(const Call& change, const Value& value) {
  switch (change.verb) {
    case Verb::write:
    case Verb::write_through:
    case Verb::erase: return age_of(value) < start_of(change);
    case Verb::invalidate_tag: return (change.tags & value.origin->call->tags) != 0 && age_of(value) < change.begin;
    case Verb::write_unless_exist:
    case Verb::update: return change.took_effect != 0 && value.stored < change.begin;
    default: return false;
  }
}

class Checker {
 public:
  Checker(const Scenario& scenario, const History& history, Coverage& coverage)
      : scenario_(scenario), history_(history), coverage_(coverage) {}

  std::optional<Violation> run() {
    coverage_.calls += history_.calls.size();
    for (const Call& call : history_.calls) {
      if (call.crashed) continue;
      for (const auto [key, number] : call.answers) {
        const Value& value = history_.values.at(number);
        check_identity(call, key, value);
        check_invalidation(call, value);
        check_staleness(call, value);
        count_shared_load(call, value);
      }
      if (call.caught) check_exception(call, history_.values.at(*call.caught));
      if (call.count) check_count(call);
    }
    for (const Value& load : history_.values) {
      if (load.born == not_yet) continue;
      check_one_load(load);
      check_publication(load);
    }
    return violation_;
  }

 private:
  template <class... Args>
  void fail(Promise promise, fmt::format_string<Args...> format, Args&&... args) {
    if (!violation_) violation_ = {promise, fmt::format(format, std::forward<Args>(args)...)};
  }

  [[nodiscard]] Millis time_of(Step step) const { return history_.times.at(step); }

  void check_identity(const Call& call, int key, const Value& value) {
    if (value.key != key || value.threw) fail(Promise::sanity, "#{} got a value that is not its key's", call.number);
    if (call.version && call.version != value.origin->call->version) {
      fail(Promise::sanity, "#{} got another version's value", call.number);
    }
  }

  void check_exception(const Call& call, const Value& load) {
    const Call& thrower = *load.call;
    if (&thrower == &call) return;
    if (call.verb != Verb::fetch || thrower.process != call.process || (thrower.keys & call.keys) == 0 ||
        !overlaps(thrower, call.begin, call.end)) {
      fail(Promise::sanity, "#{} got the exception of #{}, for which it did not wait", call.number, thrower.number);
    }
  }

  // Promise 1.

  /// Whether a fetch kept the promise's conditions: a healthy server, and a block shorter than its lease.
  [[nodiscard]] bool is_orderly(const Call& call) const {
    return !call.troubled && time_of(call.end) < call.lease_end &&
           time_of(call.end) - time_of(call.begin) < scenario_.wait_timeout;
  }

  /// Whether nothing but orderly calls like `model`, and reads, befell the keys between two steps.
  [[nodiscard]] bool is_undisturbed(const Call& model, Set keys, Step from, Step to) const {
    const auto befalls = [&](const Mishap& mishap) {
      return (mishap.keys & keys) != 0 && from <= mishap.step && mishap.step <= to;
    };
    const auto disturbs = [&](const Call& call) {
      return (call.keys & keys) != 0 && call.verb != Verb::read && overlaps(call, from, to) &&
             (call.verb != model.verb || call.version != model.version || !is_orderly(call));
    };
    return std::ranges::none_of(history_.mishaps, befalls) && std::ranges::none_of(history_.calls, disturbs);
  }

  /// A caller that has waited for a load in vain does not wait again, so what befell that load counts too.
  [[nodiscard]] Step start_of_awaited(int key, Step begin) const {
    const auto awaited = std::ranges::find_if(history_.calls, [&](const Call& other) {
      return other.verb == Verb::fetch && covers(other.keys, key) && other.end > begin;
    });
    return std::min(awaited->begin, begin);
  }

  void check_one_load(const Value& second) {
    const Call& call = *second.call;
    if (call.verb != Verb::fetch) return;
    for (const Value& first : history_.values) {
      if (first.key != second.key || first.born >= second.born || first.call->verb != Verb::fetch) continue;
      const Step from = start_of_awaited(second.key, std::min(first.call->begin, call.begin));
      const auto ran_out = [&](const Value& load) {
        return load.key == second.key && load.born < second.born && load.call->end > from &&
               load.expiry <= time_of(second.born);
      };
      if (std::ranges::none_of(history_.values, ran_out) && is_undisturbed(call, only(second.key), from, second.born)) {
        fail(Promise::one_load, "#{} loaded k{} although #{} had", call.number, second.key, first.call->number);
      }
    }
  }

  void count_shared_load(const Call& call, const Value& value) {
    if (call.verb == Verb::fetch && value.call != &call && value.call->end > call.begin &&
        is_undisturbed(call, only(value.key), std::min(call.begin, value.call->begin), call.end)) {
      ++coverage_.shared_loads;
    }
  }

  // Promise 2.

  /// A raw key's loader may store its value after a change, and then takes it back, unless it is kept from that.
  [[nodiscard]] bool is_within_raw_limit(const Call& call, const Value& value, const Call& change) const {
    const Value& load = *value.origin;
    return scenario_.raw && load.born != not_yet && load.stored > change.begin &&
           (call.begin < load.call->end || load.call->troubled || &load != &value);
  }

  void check_invalidation(const Call& call, const Value& value) {
    bool at_stake = false;
    for (const Call& change : history_.calls) {
      if (!binds(change, call, value.key)) continue;
      if (outdates(change, value) && !is_within_raw_limit(call, value, change)) {
        fail(Promise::invalidation_wins, "#{} got the value of #{}, which #{} had invalidated", call.number,
             value.call->number, change.number);
      }
      at_stake = at_stake || std::ranges::any_of(history_.values, [&](const Value& old) {
                   return old.key == value.key && outdates(change, old);
                 });
    }
    if (at_stake) ++coverage_.after_invalidation;
  }

  /// Every change to a key stops a load under way, even one that returns false.
  void check_publication(const Value& load) {
    if (scenario_.raw || load.stored == not_yet) return;
    for (const Call& change : history_.calls) {
      if (change.verb >= Verb::write && change.verb != Verb::invalidate_tag && covers(change.keys, load.key) &&
          !covers(change.failed, load.key) && load.born < start_of(change) && change.end < load.stored) {
        fail(Promise::invalidation_wins, "#{} stored its value after #{} had changed the key", load.call->number,
             change.number);
      }
    }
  }

  // Promise 3.

  /// The latest that the value's first expiry can be, as far as `call` must know.
  [[nodiscard]] Millis expiry_for(const Call& call, const Value& value) const {
    Millis expiry = value.origin->expiry + scenario_.jitter;
    for (const Call& touch : history_.calls) {
      if (touch.verb == Verb::touch && covers(touch.took_effect | touch.failed, value.key) &&
          overlaps(touch, value.origin->stored, call.end) && time_of(touch.begin) < expiry) {
        expiry = std::max(expiry, time_of(touch.end) + touch.lifetime + scenario_.jitter);
      }
    }
    for (const Call& change : history_.calls) {
      if (change.verb == Verb::expire && binds(change, call, value.key) && age_of(value) < change.begin) {
        expiry = std::min(expiry, time_of(change.end));
      }
    }
    return expiry;
  }

  [[nodiscard]] Millis window_for(const Call& call, int key) const {
    Millis window{0};
    // Any fetch may have extended the entry, and then all see it. A change never does.
    for (const Call& fetch : history_.calls) {
      if (fetch.verb == Verb::fetch && covers(fetch.keys, key) && fetch.begin < call.end && call.verb != Verb::update) {
        window = std::max(window, 2 * fetch.race_condition_ttl);
      }
    }
    const bool block_failed = std::ranges::any_of(history_.values, [&](const Value& load) {
      return load.threw && load.key == key && load.call->process == call.process &&
             overlaps(*load.call, call.begin, call.end);
    });
    return block_failed && call.verb != Verb::read ? std::max(window, call.stale_if_error) : window;
  }

  void check_staleness(const Call& call, const Value& value) {
    // A raw value's expiry is the server's alone.
    if (scenario_.raw || (value.born != not_yet && value.born > call.begin)) return;
    const Millis late = time_of(call.begin) - expiry_for(call, value);
    if (late < Millis(0)) return;
    ++coverage_.stale_answers;
    if (late >= window_for(call, value.key)) {
      fail(Promise::bounded_staleness, "#{} got the value of #{}, {} ms after its expiry", call.number,
           value.call->number, late.count());
    }
  }

  // Counters start from zero and go up by one.

  void check_count(const Call& call) {
    const bool may_expire = std::ranges::any_of(
        history_.calls, [&](const Call& touch) { return touch.verb == Verb::touch && touch.keys == call.keys; });
    std::int64_t attempts = 0;
    for (const Call& other : history_.calls) {
      if (other.verb != Verb::increment || other.keys != call.keys || other.begin > call.end) continue;
      ++attempts;
      if (call.verb != Verb::increment || &other == &call || !other.count || may_expire) continue;
      const bool clashes = other.end < call.begin ? *other.count >= *call.count : other.count == call.count;
      if (clashes &&
          is_undisturbed(call, call.keys, std::min(call.begin, other.begin), std::max(call.end, other.end))) {
        fail(Promise::sanity, "#{} lost the increment of #{}", call.number, other.number);
      }
    }
    if (*call.count > attempts) fail(Promise::sanity, "#{} found an increment counted twice", call.number);
  }

  const Scenario& scenario_;
  const History& history_;
  Coverage& coverage_;
  std::optional<Violation> violation_;
};

}  // namespace

std::optional<Violation> check(const Scenario& scenario, const History& history, Coverage& coverage) {
  return Checker(scenario, history, coverage).run();
}

}  // namespace cachestore::simulation
