// The public calls that a visit chooses from.

#include <numeric>
#include <utility>

#include "simulation/visit.hpp"

namespace cachestore::simulation {

void Visit::make_any_call() {
  const Scenario& scenario = world_.scenario;
  if (!scenario.raw && dice_.percent(scenario.counting)) {
    options_.expires_in = call_.lifetime = never;
    perform(dice_.one_of({&Visit::increment, &Visit::increment, &Visit::increment, &Visit::increment, &Visit::increment,
                          &Visit::read_counter, &Visit::write_counter}));
  } else if (dice_.percent(scenario.changes)) {
    const Action by_tag = call_.tags != 0 ? &Visit::invalidate_tag : &Visit::erase;
    const Action by_glob = scenario.traits.lists_keys ? &Visit::erase_matched : &Visit::clear;
    perform(dice_.one_of({&Visit::force, &Visit::refresh, &Visit::write, &Visit::write, &Visit::write_multi,
                          &Visit::write_unless_exist, &Visit::write_through, &Visit::write_through, &Visit::erase,
                          &Visit::erase_multi, by_glob, &Visit::clear, by_tag, by_tag, by_tag, &Visit::expire,
                          &Visit::expire, &Visit::touch, &Visit::update}));
  } else {
    perform(dice_.one_of({&Visit::fetch, &Visit::fetch, &Visit::fetch, &Visit::fetch, &Visit::fetch_multi, &Visit::read,
                          &Visit::read, &Visit::read_multi}));
  }
}

void Visit::audit() {
  keys_.resize(world_.scenario.keys);
  std::iota(keys_.begin(), keys_.end(), 0);
  options_.version = call_.version = std::nullopt;
  perform(&Visit::read_keys);
}

void Visit::fetch() {
  const auto block = [this](Fill& fill) { return load({key_}, fill).front(); };
  const bool is_short = !world_.scenario.raw && call_.tags == 0 && !call_.version && call_.stale_if_error == Millis(0);
  begin(Verb::fetch, "fetch");
  if (dice_.percent(20)) {
    answer(keys_[0], *store_.fetch_shared(key_, options_, block));
  } else if (is_short) {
    answer(keys_[0], store_.fetch(key_, call_.lifetime, call_.race_condition_ttl, block));
  } else {
    answer(keys_[0], store_.fetch(key_, options_, block));
  }
}

void Visit::fetch_multi() {
  choose_batch();
  begin(Verb::fetch, "fetch_multi");
  const auto texts = store_.fetch_multi(
      key_names(), options_, [this](const std::vector<std::string>& keys, Fill& fill) { return load(keys, fill); });
  for (std::size_t i = 0; i < keys_.size(); ++i) answer(keys_[i], texts.at(i));
}

void Visit::force() {
  if (dice_.percent(25)) {
    options_.expires_in = call_.lifetime = Millis(0);
  } else {
    options_.force = true;
  }
  begin(Verb::force, "forced fetch");
  answer(keys_[0], store_.fetch(key_, options_, [this](Fill& fill) { return load({key_}, fill).front(); }));
}

void Visit::refresh() {
  begin(Verb::refresh, "refresh");
  store_.refresh(key_, options_, [this](Fill& fill) { return load({key_}, fill).front(); });
}

void Visit::read() {
  begin(Verb::read, "read");
  if (const auto text = store_.read(key_, options_)) answer(keys_[0], *text);
}

void Visit::read_multi() {
  choose_batch();
  read_keys();
}

void Visit::read_keys() {
  begin(Verb::read, "read_multi");
  const auto texts = store_.read_multi(key_names(), options_);
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (texts.at(i)) answer(keys_[i], *texts[i]);
  }
}

void Visit::write() {
  if (dice_.percent(10)) options_.expires_in = call_.lifetime = Millis(0);
  begin(Verb::write, "write");
  settle(store_.write(key_, value_to_write(keys_[0]), options_), call_.keys);
}

void Visit::write_multi() {
  choose_batch();
  begin(Verb::write, "write_multi");
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(keys_.size());
  for (const int key : keys_) pairs.emplace_back(key_name(key), value_to_write(key));
  const auto outcomes = store_.write_multi(pairs, options_);
  for (std::size_t i = 0; i < keys_.size(); ++i) settle(outcomes.at(i), only(keys_[i]));
}

void Visit::write_unless_exist() {
  options_.unless_exist = true;
  begin(Verb::write_unless_exist, "write unless_exist");
  settle(store_.write(key_, value_to_write(keys_[0]), options_), call_.keys);
}

void Visit::write_through() {
  begin(Verb::write_through, "write_through");
  const std::size_t number = new_value(keys_[0]);
  Value& value = world_.history.values[number];
  const auto save = [&] {
    world_.simulator.pause();
    // What counts is the order of the saves, which is not the order of the calls.
    if (!call_.crashed) call_.saved = value.born = world_.step();
    world_.say("    #{} saves v{}", call_.number, number);
    world_.simulator.pause();
    if (Fill unused; dice_.percent(world_.scenario.odd_blocks)) misbehave(unused, number);
    value.expiry = world_.simulator.time() + call_.lifetime;
  };
  settle(store_.write_through(key_, std::to_string(number), options_, save), call_.keys);
}

void Visit::erase() {
  const bool by_touch = dice_.percent(20);
  begin(Verb::erase, by_touch ? "touch to zero" : "erase");
  settle(by_touch ? store_.touch(key_, Millis(0), options_) : store_.erase(key_), call_.keys);
}

void Visit::erase_multi() {
  choose_batch();
  begin(Verb::erase, "erase_multi");
  const auto outcomes = store_.erase_multi(key_names());
  for (std::size_t i = 0; i < keys_.size(); ++i) settle(outcomes.at(i), only(keys_[i]));
}

void Visit::erase_matched() {
  keys_ = {0, 2};
  begin(Verb::erase, "erase_matched");
  settle(store_.erase_matched("k[02]"), call_.keys);
}

void Visit::clear() {
  keys_.clear();
  call_.keys = everything;
  begin(Verb::erase, "clear");
  settle(store_.clear(), call_.keys);
}

void Visit::invalidate_tag() {
  keys_.clear();
  call_.keys = everything;
  begin(Verb::invalidate_tag, "invalidate_tag");
  settle(options_.tags.size() == 1 ? store_.invalidate_tag(options_.tags[0])
                                   : store_.invalidating({}, options_.tags).finish(),
         call_.keys);
}

void Visit::expire() {
  begin(Verb::expire, "expire");
  settle(store_.expire(key_, options_), call_.keys);
}

void Visit::touch() {
  begin(Verb::touch, "touch");
  settle(store_.touch(key_, call_.lifetime, options_), call_.keys);
}

void Visit::update() {
  begin(Verb::update, "update");
  const auto change = [this](const std::string& old) {
    answer(keys_[0], old);
    const std::size_t number = new_value(keys_[0]);
    world_.history.values[number].origin = world_.history.values.at(std::stoul(old)).origin;
    return std::to_string(number);
  };
  settle(store_.update<std::string>(key_, options_, change), call_.keys);
}

void Visit::increment() {
  begin(Verb::increment, "increment");
  const auto count = store_.increment(key_, options_);
  if (!count) call_.failed = everything;
  if (!call_.crashed) call_.count = count;
}

void Visit::read_counter() {
  begin(Verb::read, "read_counter");
  const auto count = store_.read_counter(key_, options_);
  if (!call_.crashed) call_.count = count;
}

void Visit::write_counter() {
  begin(Verb::write, "write_counter");
  settle(store_.write_counter(key_, 0, options_), call_.keys);
}

}  // namespace cachestore::simulation
