#include "simulation/server.hpp"

#include <array>
#include <iterator>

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

void Server::apply(Operation& operation) {
  Item* const item = find(operation.key);
  operation.status = Status::done;
  if (operation.kind == Operation::Kind::increment) {
    operation.status = increment(operation, item);
  } else if (!allows(operation, item)) {
    operation.status = Status::conflict;
  } else if (operation.kind == Operation::Kind::put) {
    put(operation, item);
  } else if (item == nullptr) {
    operation.status = Status::absent;
  } else if (operation.kind == Operation::Kind::get) {
    operation.bytes = item->bytes;
  } else {
    // A replay has no call of its own in the history.
    if (operation.condition == Condition::none)
      world_.history.mishaps.push_back({keys_under(operation.key), world_.step()});
    remove(operation.key);
  }
}

Server::Item* Server::find(std::string_view key) {
  const auto found = items_.find(key);
  if (found == items_.end()) return nullptr;
  if (world_.simulator.time() < found->second.expiry) return &found->second;
  remove(key);
  return nullptr;
}

bool Server::allows(const Operation& change, const Item* item) const {
  const Mutation mutation = world_.mutation;
  if (mutation == Mutation::ignores_conditions ||
      (mutation == Mutation::ignores_absence && change.condition == Condition::absent) ||
      (mutation == Mutation::ignores_tokens && change.condition == Condition::ends_with)) {
    return true;
  }
  const std::string_view stored = item != nullptr ? item->bytes : std::string_view();
  return holds(change.condition, change.expected, item != nullptr ? &stored : nullptr);
}

void Server::put(const Operation& write, Item* item) {
  if (write.ttl < Millis(1)) world_.surprise = "a put had no time to live";
  const Step step = world_.step();
  if (item == nullptr) item = &items_.emplace(write.key, Item{{}, {}, step}).first->second;
  item->bytes = write.value;
  item->expiry = world_.simulator.time() + write.ttl;
  if (const auto number = value_in(write.value)) {
    Value& value = world_.history.values.at(*number);
    value.stored = std::min(value.stored, step);
  }
  on_change(write.key);
}

Status Server::increment(Operation& addition, Item* item) {
  if (item == nullptr) {
    put(addition, item);
    addition.bytes = addition.value;
    return Status::done;
  }
  auto counter = parse_entry(item->bytes, Checksum::use);
  if (!counter || !item->bytes.starts_with(addition.value.substr(0, counter_layout::marker_size)) ||
      counter->fresh_until <= addition.now) {
    return Status::conflict;
  }
  const std::string sum = detail::count_payload(count_of(*counter) + addition.amount);
  addition.bytes = item->bytes.replace(item->bytes.size() - sum.size(), sum.size(), sum);
  on_change(addition.key);
  return Status::done;
}

void Server::remove(std::string_view key) {
  items_.erase(items_.find(key));
  on_change(key);
}

std::vector<std::string> Server::list(const Sweep& sweep) const {
  std::vector<std::string> keys;
  for (const auto& [key, item] : items_) {
    if (key.starts_with(sweep.prefix) && (!sweep.matches || sweep.matches(key))) keys.push_back(key);
  }
  return keys;
}

void Server::sweep_away(const std::string& key, Step began) {
  const Item* const item = find(key);
  if (item == nullptr || item->created > began) return;
  Operation removal{.kind = Operation::Kind::erase, .key = key};
  apply(removal);
  if (world_.tracing) world_.say("    the server drops a key; {}", describe(removal));
}

void Server::evict_one() {
  if (items_.empty()) return;
  const std::string key = std::next(items_.begin(), world_.dice.below(items_.size()))->first;
  sweep_away(key, not_yet);
}

}  // namespace cachestore::simulation
