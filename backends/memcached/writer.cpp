#include "memcached/writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "memcached/expiry.hpp"
#include "memcached/key.hpp"
#include "platform/random.hpp"

namespace cachestore::detail::memcached {
namespace {

/// From this size on, reading a value back costs more than a round trip of its own.
constexpr std::size_t large_value = std::size_t{128} << 10;
constexpr std::string_view out_of_memory = "memcached is out of memory and may not evict (-M)";

bool is_put(const Operation& operation) { return operation.kind == Operation::Kind::put; }
bool is_conditional(const Operation& operation) { return operation.condition != Condition::none; }
bool is_plain_erase(const Operation& operation) { return !is_put(operation) && !is_conditional(operation); }
bool is_quiet(const Operation* operation) { return is_plain_erase(*operation) && operation->quiet; }
bool is_sealed(const Operation& operation) { return is_put(operation) && !operation.raw; }

bool goes_alone(const Operation& operation, bool has_company) {
  if (is_quiet(&operation)) return false;
  if (operation.value.size() >= large_value) return true;
  // A raw value has no write id, so reading it back cannot tell whose bytes they are.
  if (is_put(operation) && operation.raw && is_conditional(operation) && !operation.quiet) return true;
  // A sealed value needs the records checked in any case, and reading it back does both in one trip.
  return !has_company && (is_conditional(operation) || !is_sealed(operation));
}

bool shows_effect(const Operation& posted, std::uint32_t write_id, const Sighting& sighting) {
  const bool exists = sighting.cas != 0;
  if (!is_put(posted)) return !exists;
  // A refused `set` removes the old item, so any item is this one or a later one.
  if (!is_conditional(posted)) return exists;
  return posted.raw ? sighting.live && sighting.value == posted.value : sighting.write_id == write_id;
}

}  // namespace

void Writer::Change::settle(Status status) {
  operation->status = status;
  settled = true;
}

void Writer::apply(Batch operations) {
  const bool has_company = std::ssize(operations) - std::ranges::count_if(operations, is_quiet) > 1;
  std::vector<Change> changes;
  changes.reserve(operations.size());
  for (Operation* operation : operations) changes.push_back({operation, goes_alone(*operation, has_company)});
  while (!changes.empty()) {
    plan(changes);
    transmit(changes);
    std::erase_if(changes, [](const Change& change) { return change.settled; });
    for (Change& change : changes) change = {.operation = change.operation, .alone = change.alone, .first_try = false};
  }
}

void Writer::plan(std::span<Change> changes) {
  reader_.catch_up();
  std::vector<Operation*> to_read;
  std::vector<Change*> sighted;
  bool needs_records = false;
  bool needs_new_records = false;
  for (Change& change : changes) {
    if (plan_from_revision(change)) continue;
    if (needs_sighting(change)) {
      to_read.push_back(change.operation);
      sighted.push_back(&change);
    }
    needs_records = needs_records || is_sealed(*change.operation);
    // No read follows a change that goes alone, so nothing would notice that its tokens are out of date.
    needs_new_records = needs_new_records || (is_sealed(*change.operation) && (change.alone || !change.first_try));
  }

  const auto lacks_records = [&] { return needs_records && !all_exist(reader_.records()); };
  const bool reads = !to_read.empty() || needs_new_records || lacks_records();
  std::span<Sighting> sightings;
  if (reads) sightings = reader_.read(to_read);
  if (lacks_records()) sightings = reader_.read(to_read);

  for (std::size_t i = 0; i < sighted.size(); ++i) plan_from_sighting(*sighted[i], sightings[i]);
  for (Change& change : changes) {
    if (change.planned || change.settled || !is_sealed(*change.operation)) continue;
    change.records = reader_.records();
    change.records_new = reads;
    if (!lacks_records()) continue;
    change.operation->error = out_of_memory;
    change.settle(Status::refused);
  }
}

bool Writer::plan_from_revision(Change& change) {
  const Operation& operation = *change.operation;
  if (!change.first_try || !all_exist(reader_.records())) return false;
  const std::optional<Sighting> earlier = reader_.recall(operation.revision);
  if (!earlier || operation.condition != (earlier->live ? Condition::equals : Condition::absent)) return false;
  if (!earlier->live && !is_put(operation)) return false;
  change.cas = earlier->cas;
  change.records = reader_.records();
  change.planned = true;
  return true;
}

bool Writer::needs_sighting(const Change& change) const {
  const Operation& operation = *change.operation;
  if (is_conditional(operation)) return true;
  if (is_put(operation) || operation.quiet) return false;
  // A posted delete does not tell whether the key was there, and to the server a cleared item still is.
  return !change.alone || std::ranges::any_of(reader_.records(), &Record::cleared_at);
}

void Writer::plan_from_sighting(Change& change, const Sighting& sighting) {
  const Operation& operation = *change.operation;
  const std::string_view value = sighting.value;
  change.was_live = sighting.live;
  change.cas = sighting.cas;
  if (!holds(operation.condition, operation.expected, sighting.live ? &value : nullptr)) {
    change.settle(Status::conflict);
  } else if (!is_put(operation) && operation.condition == Condition::absent) {
    change.settle(Status::done);
  }
}

void Writer::transmit(std::span<Change> changes) {
  std::vector<Change*> posted;
  for (Change& change : changes) {
    if (change.settled) continue;
    const std::optional<Reply> reply = write(change);
    if (!reply) {
      posted.push_back(&change);
      continue;
    }
    take_reply(change, *reply);
    // The server has now dealt with all that came before, which is all that a plain erase needs.
    std::erase_if(posted, [](Change* earlier) {
      if (is_plain_erase(*earlier->operation)) take_sighting(*earlier, {});
      return earlier->settled;
    });
  }
  if (!posted.empty()) confirm(posted);
}

std::optional<Reply> Writer::write(Change& change) {
  const Operation& operation = *change.operation;
  const std::string key = wire_key(operation.key);
  Write request{.verb = is_put(operation) ? Write::Verb::set : Write::Verb::erase, .key = key};
  if (is_conditional(operation)) {
    request.verb = change.cas != 0 ? Write::Verb::cas : Write::Verb::add;
    request.cas = change.cas;
    request.expiry = already_expired;
    ++conditionals_sent_;
  }
  Item sealed;
  if (is_sealed(operation)) {
    change.write_id = static_cast<std::uint32_t>(random_bits()) | 1U;
    sealed = seal(operation.value, change.records, change.write_id);
  }
  if (is_put(operation)) {
    request.bytes = operation.raw ? operation.value : sealed.bytes;
    request.flags = sealed.flags;
    request.expiry = expiry_for(operation.ttl, std::time(nullptr));
  }
  if (change.alone) return client_.send(request);
  client_.post(request);
  return std::nullopt;
}

void Writer::take_reply(Change& change, Reply reply) {
  Operation& operation = *change.operation;
  switch (reply) {
    case Reply::applied:
      change.settle(is_plain_erase(operation) && change.was_live == false ? Status::absent : Status::done);
      break;
    case Reply::unmet:
      // The other conditions may hold for the key's new state too, so they are checked again.
      if (is_plain_erase(operation)) change.settle(Status::absent);
      if (operation.condition == Condition::equals) change.settle(Status::conflict);
      break;
    case Reply::too_large:
      operation.error = fmt::format("a value of {} bytes is too large for memcached, whose -I option sets the limit",
                                    operation.value.size());
      change.settle(Status::refused);
      break;
    case Reply::out_of_memory:
      operation.error = out_of_memory;
      change.settle(Status::refused);
      break;
  }
}

void Writer::confirm(std::span<Change* const> posted) {
  std::vector<Operation*> to_read;
  for (const Change* change : posted) {
    if (!is_plain_erase(*change->operation)) to_read.push_back(change->operation);
  }
  auto next = reader_.read(to_read).begin();
  const Sighting unread;
  for (Change* change : posted) take_sighting(*change, is_plain_erase(*change->operation) ? unread : *next++);
}

void Writer::take_sighting(Change& change, const Sighting& sighting) {
  const Operation& operation = *change.operation;
  if (is_plain_erase(operation)) {
    change.settle(change.was_live == false ? Status::absent : Status::done);
    return;
  }
  if (!shows_effect(operation, change.write_id, sighting)) {
    change.alone = true;
  } else if (is_conditional(operation) || sighting.live || change.records_new || operation.raw) {
    change.settle(Status::done);
  }
  // Otherwise it was sealed with the tokens from before a clear, and is written again.
}

}  // namespace cachestore::detail::memcached
