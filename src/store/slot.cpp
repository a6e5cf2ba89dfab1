#include "store/slot.hpp"

#include <vector>

#include "store/tags.hpp"

namespace cachestore::detail {
namespace {

// Returns why the bytes are of no use, if so.
std::string_view interpret(Slot& slot, Checksum checksum) {
  if (slot.read.status == Status::foreign) return "the key holds another type of data, such as a list";
  if (slot.read.status != Status::done) return {};
  slot.entry = parse_entry(slot.read.bytes, checksum);
  if (!slot.read.raw) return slot.entry ? std::string_view() : describe_unreadable(slot.read.bytes);
  if (!slot.entry) {
    slot.entry = Entry{.kind = ValueKind::raw, .fresh_until = forever, .payload = slot.read.bytes};
  } else if (slot.entry->kind != ValueKind::counter) {
    slot.entry.reset();
    return "the key holds an entry that was not written as raw";
  }
  return {};
}

}  // namespace

Slot::Slot(Call& call, std::size_t key_position)
    : Slot(key_position, call.keys[key_position], call.name_of(call.keys[key_position].substr(0, max_key_size))) {
  read.raw = call.settings.raw;
  if (const char* fault = fault_in_key(key)) {
    read.fail(fault, Status::refused);
    call.report(Event::Kind::not_stored, key.substr(0, max_key_size), fault);
  }
}

void look(Call& call, std::span<Slot* const> slots, Reading reading) {
  std::vector<Operation*> batch;
  batch.reserve(slots.size());
  for (Slot* slot : slots) {
    if (slot->is_offline()) continue;
    slot->entry.reset();
    slot->revoked = false;
    slot->read.lookup = reading == Reading::lookup;
    slot->read.revision = 0;
    slot->read.bytes.clear();
    batch.push_back(&slot->read);
  }
  if (batch.empty()) return;

  TagCheck tags(call, reading);
  tags.add_named(batch);
  call.execute(batch);
  for (Slot* slot : slots) {
    const std::string_view fault = interpret(*slot, call.engine.checksum);
    if (!fault.empty() && !std::exchange(slot->reported, true)) {
      call.report(Event::Kind::bad_entry, slot->key, std::string(fault));
    }
  }
  tags.check(slots);
}

Operation unless_changed(Operation::Kind kind, const Operation& read) {
  Operation change{
      .kind = kind, .key = read.key, .neighbour = read.neighbour, .raw = read.raw, .revision = read.revision};
  if (read.status == Status::done) {
    change.condition = Condition::equals;
    change.expected = read.bytes;
  } else {
    change.condition = read.status == Status::foreign ? Condition::foreign : Condition::absent;
  }
  return change;
}

}  // namespace cachestore::detail
