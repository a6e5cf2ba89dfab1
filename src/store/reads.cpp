// The calls that only look.

#include <cachestore/cache_store.hpp>

#include "store/resident.hpp"
#include "store/slot.hpp"
#include "store/values.hpp"

namespace cachestore {
namespace detail {
namespace {

void read_values(Call& call, Receiver& receiver) {
  std::pmr::vector<Slot> slots(call.arena());
  std::pmr::vector<Slot*> unread(call.arena());
  for (std::size_t position = 0; position < call.keys.size(); ++position) {
    const Resident found = serve_resident(call, position, receiver);
    if (found == Resident::absent) call.count(Trace::Result::miss);
    if (found != Resident::unknown) continue;
    if (slots.empty()) {
      slots.reserve(call.keys.size() - position);
      unread.reserve(slots.capacity());
    }
    unread.push_back(&slots.emplace_back(call, position));
  }
  if (slots.empty()) return;

  look(call, unread, Reading::lookup);
  const Instant now = call.now();
  for (Slot& slot : slots) {
    const Entry* const value = slot.served(call.settings, now);
    if (value == nullptr || !deliver(call, slot, receiver, now)) {
      call.count(Trace::Result::miss);
    } else {
      call.count(value->extended_from ? Trace::Result::stale_hit : Trace::Result::hit);
    }
  }
}

EntryInfo info_of(const Entry& entry, Instant now) {
  EntryInfo info{.time_left = time_until(entry.fresh_until, now),
                 .size = entry.plain_size ? *entry.plain_size : entry.payload.size()};
  if (entry.version) info.version.emplace(*entry.version);
  std::string_view stamps = entry.stamps;
  while (const auto stamp = take_stamp(stamps)) info.tags.emplace_back(stamp->tag);
  return info;
}

}  // namespace
}  // namespace detail

void CacheStore::read_one(std::string_view key, const Options& options, detail::Receiver& receiver) {
  detail::Call call(*engine_, "read", {&key, 1}, options);
  detail::read_values(call, receiver);
}

void CacheStore::read_many(const Keys& keys, const Options& options, detail::Receiver& receiver) {
  const auto views = detail::views_of(keys.view());
  detail::Call call(*engine_, "read_multi", views, options);
  detail::read_values(call, receiver);
}

bool CacheStore::exists(Key key, const Options& options) {
  const std::string_view view = key.view();
  detail::Call call(*engine_, "exists", {&view, 1}, options);
  detail::Slot slot(call, 0);
  look(call, slot, detail::Reading::lookup);
  const bool found = slot.served(call.settings, call.now()) != nullptr;
  call.note(found ? Trace::Result::hit : Trace::Result::miss);
  return found;
}

std::optional<EntryInfo> CacheStore::inspect(Key key, const Options& options) {
  const std::string_view view = key.view();
  detail::Call call(*engine_, "inspect", {&view, 1}, options);
  detail::Slot slot(call, 0);
  std::optional<detail::Slot> beside;
  std::vector<detail::Slot*> slots{&slot};
  if (call.settings.raw && !slot.is_offline()) slots.push_back(&beside.emplace(slot.lease_slot(call)));
  look(call, slots, detail::Reading::direct);

  const Instant now = call.now();
  const detail::Entry* const value = slot.served(call.settings, now);
  const bool loading = slots.back()->entry && is_live(slots.back()->entry->lease, now);
  call.note(value != nullptr ? Trace::Result::hit : Trace::Result::miss);
  if (value == nullptr && !loading) return std::nullopt;
  EntryInfo info = value != nullptr ? detail::info_of(*value, now) : EntryInfo();
  info.loading = loading;
  return info;
}

}  // namespace cachestore
