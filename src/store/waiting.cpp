#include <algorithm>

#include "store/fetch.hpp"
#include "store/rules.hpp"

namespace cachestore::detail {
namespace {

// A custom clock moves without waking anyone, so a waiter looks at it this often.
constexpr Millis custom_clock_glance{5};

Deadline::duration ticks_of(Millis length) { return after(Deadline(), length).time_since_epoch(); }

}  // namespace

Deadline::duration Fetch::time_to_wait() const { return ticks_of(call_.settings.wait_timeout) - waited_; }

void Fetch::watch(Item& item, std::uint64_t holder, Millis lease_length) {
  if (std::exchange(item.patience.watched_holder, holder) == holder) return;
  item.patience.watched_until = after(call_.engine.scheduler.now(), lease_length);
}

void Fetch::wait() {
  Scheduler& scheduler = call_.engine.scheduler;
  const Instant began = call_.now();
  const Deadline start = scheduler.now();
  Deadline until = start + time_to_wait();
  if (call_.engine.clock.is_custom()) until = std::min(until, start + custom_clock_glance);

  // Every key is needed, so it is enough to sleep on one flight. A batch's last ends last.
  const Flight* awaited = nullptr;
  Flight::Phase seen{};
  for (Item& item : items_) {
    if (item.stage == Stage::polling) {
      until = std::min({until, start + poll_delay(waited_), item.patience.watched_until});
    } else if (item.stage == Stage::following) {
      awaited = item.seat.flight.get();
      seen = awaited->phase();
      if (seen == Flight::Phase::ended) until = start;
      if (seen != Flight::Phase::loading) continue;
      watch(item, awaited->holder, awaited->lease_length);
      until = std::min({until, after(start, awaited->lease_until - began), item.patience.watched_until});
    }
  }
  if (until > start && awaited != nullptr) {
    awaited->await_change(scheduler, seen, until);
  } else if (until > start) {
    scheduler.sleep_until(until);
  }

  const Instant now = call_.now();
  const Deadline ticks = scheduler.now();
  // From the last wait's end, so that a poll's round trip counts as waiting too.
  const Deadline::duration elapsed = ticks - waiting_since_.value_or(start);
  const bool is_custom = call_.engine.clock.is_custom();
  waited_ += is_custom ? std::max(elapsed, ticks_of(now - clock_at_last_wait_.value_or(began))) : elapsed;
  waiting_since_ = ticks;
  clock_at_last_wait_ = now;
  call_.renew_budget();

  for (Item& item : items_) {
    if (item.stage == Stage::following) {
      hear_from_flight(item, now, ticks);
    } else if (item.stage == Stage::polling) {
      if (ticks >= item.patience.watched_until) item.patience.overdue_holder = item.patience.watched_holder;
      item.stage = Stage::unread;
    }
  }
}

void Fetch::hear_from_flight(Item& item, Instant now, Deadline ticks) {
  const std::shared_ptr<Flight> flight = item.seat.flight;
  const Flight::Phase phase = flight->phase();
  Patience& patience = item.patience;
  const bool is_overdue =
      phase == Flight::Phase::loading &&
      (now >= flight->lease_until || (patience.watched_holder == flight->holder && ticks >= patience.watched_until));
  if (phase != Flight::Phase::ended && !is_overdue && time_to_wait().count() > 0) return;

  flights_.leave(item.seat);
  item.stage = Stage::unread;
  if (is_overdue) patience.overdue_holder = flight->holder;
  if (phase == Flight::Phase::ended) take_from_flight(item, *flight);
}

void Fetch::take_from_flight(Item& item, const Flight& flight) {
  if (flight.error) {
    if (!fall_back(item, flight.error)) std::rethrow_exception(flight.error);
    return;
  }
  // A block that began before this call may have read what was invalidated since: only the server can tell.
  if (flight.number <= item.arrival) return;
  if (flight.result_kind != ValueKind::none && (flight.result_kind == ValueKind::raw) == call_.settings.raw &&
      !decode(load_.receiver, item.value.position, {flight.result_kind, flight.result})) {
    finish(item, Trace::Result::miss);
    return;
  }
  // Following again would make all the followers load one after another.
  item.patience.follows = false;
}

}  // namespace cachestore::detail
