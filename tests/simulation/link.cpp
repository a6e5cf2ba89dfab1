#include "simulation/link.hpp"

#include <algorithm>
#include <array>

#include "layers/layer.hpp"

namespace cachestore::simulation {

Link::Fate Link::draw_fate() {
  Dice& dice = world_.dice;
  if (severed_) return Fate::undelivered;
  if (outage_ > 0) {
    --outage_;
    return Fate::undelivered;
  }
  if (!dice.percent(world_.scenario.faults)) return Fate::answered;
  outage_ = dice.one_of({0, 0, 0, 2, 6});
  return dice.one_of({Fate::refused, Fate::undelivered, Fate::reply_lost, Fate::lands_late});
}

std::vector<Operation*> Link::order_of(Batch batch) {
  std::vector<Operation*> order(batch.begin(), batch.end());
  if (traits().ordered || order.size() == 1) return order;
  // The shuffle picks only whose turn it is: operations on one key keep their order.
  std::vector<Operation*> left = order;
  world_.dice.shuffle(order);
  for (Operation*& place : order) {
    const auto first = std::ranges::find(left, place->key, &Operation::key);
    place = *first;
    left.erase(first);
  }
  return order;
}

void Link::execute(Batch batch, Deadline deadline) {
  if (severed_ || deadline == detail::no_time_left) {
    detail::fail_all(batch, "not sent");
    note_trouble();
    return;
  }
  Call* const call = world_.current_call();
  if (call != nullptr && std::ranges::any_of(batch, &Operation::pinned)) {
    call->lease_end = std::min(call->lease_end, world_.simulator.time() + Scenario::lock_ttl);
  }
  bool broken = false;
  for (Operation* operation : order_of(batch)) {
    world_.simulator.pause();
    // After a failure, one server's connection gives no more replies.
    const bool cut = broken && traits().ordered;
    send(*operation, cut ? Fate::undelivered : draw_fate());
    broken = broken || operation->status == Status::failed;
  }
  if (broken && world_.dice.percent(15)) {
    world_.simulator.sleep(Scenario::timeout);
  } else {
    world_.simulator.pause();
  }
}

void Link::send(Operation& operation, Fate fate) {
  operation.status = Status::failed;
  if (fate == Fate::answered || fate == Fate::reply_lost) server_.apply(operation);
  if (world_.tracing) {
    constexpr std::array remarks{"", " (refused)", " (undelivered)", " (reply lost)", " (delayed)"};
    const Call* const call = world_.current_call();
    world_.say("    {} {}{}", call != nullptr ? fmt::format("#{}", call->number) : fmt::format("store {}", process_),
               describe(operation), remarks.at(static_cast<std::size_t>(fate)));
  }
  if (fate == Fate::answered) return;
  if (fate == Fate::lands_late) land_late(operation);
  operation.bytes.clear();
  operation.fail("a simulated fault", fate == Fate::refused ? Status::refused : Status::failed);
  note_trouble();
}

void Link::land_late(const Operation& operation) {
  world_.simulator.later([this, late = operation, key = std::string(operation.key),
                          value = std::string(operation.value), expected = std::string(operation.expected)]() mutable {
    late.key = key;
    late.value = value;
    late.expected = expected;
    server_.apply(late);
    world_.history.mishaps.push_back({keys_under(key), world_.step()});
    if (world_.tracing) world_.say("    late from store {}: {}", process_, describe(late));
  });
}

void Link::note_trouble() {
  if (Call* const call = world_.current_call()) call->troubled = true;
}

Outcome Link::sweep(const Sweep& sweep) {
  const auto goes_on = [this] {
    if (!severed_) world_.simulator.pause();
    return draw_fate() == Fate::answered;
  };
  const auto failure = [this] {
    world_.say("    a sweep by store {} fails", process_);
    note_trouble();
    return Outcome::failure("a simulated fault");
  };
  if (!goes_on()) return failure();
  const Step began = world_.step();
  std::vector<std::string> keys = server_.list(sweep);
  world_.dice.shuffle(keys);
  for (const std::string& key : keys) {
    // A backend that cannot list keys clears in one step.
    if (traits().lists_keys && !goes_on()) return failure();
    server_.sweep_away(key, began);
  }
  return goes_on() ? Outcome(true) : failure();
}

std::unique_ptr<Subscription> Link::watch(std::string_view /*prefix*/, Watcher& watcher) {
  watcher_ = &watcher;
  start_notices();
  return std::make_unique<Subscription>();
}

void Link::start_notices() {
  world_.simulator.later([this] {
    world_.say("store {} hears notices", process_);
    hearing_ = Hearing::on;
    watcher_->watching();
  });
}

void Link::notice(std::string_view key) {
  if (hearing_ == Hearing::off || world_.mutation == Mutation::loses_notices) return;
  notices_.push_back({std::string(key), world_.step()});
  world_.simulator.later([this] {
    if (hearing_ != Hearing::on || notices_.empty()) return;
    world_.say("    store {} hears of {:?}", process_, notices_.front().key);
    watcher_->changed(notices_.front().key);
    notices_.pop_front();
  });
}

void Link::lose_notices() {
  if (hearing_ != Hearing::on) return;
  world_.say("store {} stops hearing notices", process_);
  hearing_ = Hearing::broken;
  world_.simulator.later([this] {
    world_.say("store {} learns that it hears no notices", process_);
    hearing_ = Hearing::off;
    notices_.clear();
    watcher_->lost("a simulated fault");
    start_notices();
  });
}

}  // namespace cachestore::simulation
