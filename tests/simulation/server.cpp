#include "simulation/server.hpp"

#include <algorithm>
#include <array>

#include "entry/entry.hpp"

namespace cachestore::simulation {
namespace {

using detail::Checksum;
using detail::parse_entry;

std::optional<std::size_t> value_in(std::string_view bytes) {
  const auto entry = parse_entry(bytes, Checksum::skip);
  if (entry && entry->kind != ValueKind::text) return std::nullopt;
  return detail::from_decimal<std::size_t>(entry ? entry->payload : bytes);
}

std::string describe(std::string_view bytes) {
  const auto brief = [](std::uint64_t token) { return token >> 52; };
  if (const auto record = detail::parse_tag_record(bytes)) return fmt::format("<token {:x}>", brief(record->token));
  auto entry = parse_entry(bytes, Checksum::skip);
  if (!entry) return fmt::format("<raw v{}>", bytes);
  std::string text = entry->has_value() ? fmt::format("v{}", entry->payload) : "no value";
  if (entry->kind == ValueKind::counter) text = fmt::format("count {}", count_of(*entry));
  if (entry->has_value() && entry->fresh_until < forever) {
    text +=
        fmt::format(", {} until {}", entry->extended_from ? "extended" : "fresh", (entry->fresh_until - dawn).count());
  }
  while (const auto stamp = detail::take_stamp(entry->stamps)) {
    text += fmt::format(", {}={:x}", stamp->tag, brief(stamp->token));
  }
  if (entry->lease) {
    text += fmt::format(", lease {:x} until {}", brief(entry->lease->token), (entry->lease->until - dawn).count());
  }
  return '<' + text + '>';
}

}  // namespace

std::string describe(const Operation& operation) {
  constexpr std::array kinds{"get", "put", "erase", "ping", "increment"};
  constexpr std::array conditions{"", " if absent", " if unchanged", " if still leased", " if foreign"};
  constexpr std::array statuses{"done", "absent", "conflict", "foreign", "refused", "failed"};
  const bool has_bytes = operation.status == Status::done && !operation.bytes.empty();
  std::string_view key = operation.key;
  if (key.ends_with('\xFF')) key.remove_suffix(1);
  return fmt::format("{} {}{}{}: {}", kinds.at(static_cast<std::size_t>(operation.kind)), key,
                     operation.kind == Operation::Kind::put ? ' ' + describe(operation.value) : "",
                     conditions.at(static_cast<std::size_t>(operation.condition)),
                     has_bytes ? describe(operation.bytes) : statuses.at(static_cast<std::size_t>(operation.status)));
}

Server::Server(World& world)
    : world_(world), table_({.size = 1 << 20}, detail::WallClock(std::make_shared<SimulatedClock>(world.simulator))) {
  if (!world.scenario.in_process) return;
  // The memory store also writes past `apply`.
  world.before_step = [this] {
    for (int key = 0; key < world_.scenario.keys; ++key) note_stored(find(key_name(key)).value_or(""));
  };
}

void Server::apply(Operation& operation) {
  table_.reveal(operation.key);
  std::optional<std::string> stored = find(operation.key);
  operation.status = Status::done;
  if (operation.kind == Operation::Kind::increment) {
    operation.status = increment(operation, std::move(stored));
  } else if (!allows(operation, stored)) {
    operation.status = Status::conflict;
  } else if (operation.kind == Operation::Kind::put) {
    put(operation.key, operation.value, operation.ttl);
  } else if (!stored) {
    operation.status = Status::absent;
  } else if (operation.kind == Operation::Kind::get) {
    operation.bytes = std::move(*stored);
  } else {
    // A replay has no call of its own in the history.
    if (operation.condition == Condition::none) {
      world_.history.mishaps.push_back({keys_under(operation.key), world_.step()});
    }
    table_.erase(operation.key, Condition::none, {});
    on_change(operation.key);
  }
}

std::optional<std::string> Server::find(std::string_view key) const {
  const detail::ReadGuard guard;
  const auto* const node = table_.find(key);
  if (node == nullptr || node->expires() <= dawn + world_.simulator.time()) return std::nullopt;
  return std::string(node->bytes());
}

bool Server::allows(const Operation& change, const std::optional<std::string>& stored) const {
  const Mutation mutation = world_.mutation;
  if (mutation == Mutation::ignores_conditions ||
      (mutation == Mutation::ignores_absence && change.condition == Condition::absent) ||
      (mutation == Mutation::ignores_tokens && change.condition == Condition::ends_with)) {
    return true;
  }
  const std::string_view bytes = stored ? *stored : std::string_view();
  return holds(change.condition, change.expected, stored ? &bytes : nullptr);
}

void Server::put(std::string_view key, std::string_view bytes, Millis ttl) {
  if (ttl < Millis(1)) world_.surprise = "a put had no time to live";
  if (!find(key)) created_[std::string(key)] = world_.step();
  table_.put(key, bytes, after(dawn + world_.simulator.time(), ttl), false, Condition::none, {});
  note_stored(bytes);
  on_change(key);
}

void Server::note_stored(std::string_view bytes) {
  const auto number = value_in(bytes);
  if (!number) return;
  Value& value = world_.history.values.at(*number);
  if (value.stored == not_yet) value.stored = world_.bare_step();
}

Status Server::increment(Operation& addition, std::optional<std::string> stored) {
  if (!stored) {
    put(addition.key, addition.bytes = addition.value, addition.ttl);
    return Status::done;
  }
  const auto counter = parse_entry(*stored, Checksum::use);
  if (!counter || !stored->starts_with(addition.value.substr(0, counter_layout::marker_size)) ||
      counter->fresh_until <= addition.now) {
    return Status::conflict;
  }
  const std::string sum = detail::count_payload(count_of(*counter) + addition.amount);
  addition.bytes = stored->replace(stored->size() - sum.size(), sum.size(), sum);
  put(addition.key, addition.bytes, time_until(counter->fresh_until, addition.now));
  return Status::done;
}

std::vector<std::string> Server::list(const Sweep& sweep) {
  std::vector<std::string> keys;
  table_.erase_if([&](std::string_view key) {
    if (key.starts_with(sweep.prefix) && (!sweep.matches || sweep.matches(key))) keys.emplace_back(key);
    return false;
  });
  // The table's own order differs from run to run.
  std::erase_if(keys, [this](const std::string& key) { return !find(key); });
  std::ranges::sort(keys);
  return keys;
}

void Server::sweep_away(const std::string& key, Step began) {
  if (!find(key) || created_[key] > began) return;
  Operation removal{.kind = Operation::Kind::erase, .key = key};
  apply(removal);
  if (world_.tracing) world_.say("    the server drops a key; {}", describe(removal));
}

void Server::evict_one() {
  const std::vector<std::string> keys = list({});
  if (!keys.empty()) sweep_away(keys[world_.dice.below(keys.size())], not_yet);
}

}  // namespace cachestore::simulation
