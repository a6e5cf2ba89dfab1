#include "store/tags.hpp"

#include <algorithm>

#include "entry/names.hpp"

namespace cachestore::detail {
namespace {

// Each lost race means that another caller made or extended the record, so few are ever needed.
constexpr int max_attempts = 16;

std::optional<TagRecord> record_in(const Operation& read) {
  return read.status == Status::done ? parse_tag_record(read.bytes) : std::nullopt;
}

bool confirms(const Operation& read, Stamp stamp) {
  const auto record = record_in(read);
  return record && record->token == stamp.token;
}

template <std::invocable<Slot&, Stamp> Visit>
void for_each_stamp(std::span<Slot* const> slots, Visit visit) {
  for (Slot* slot : slots) {
    std::string_view stamps = slot->entry ? slot->entry->stamps : std::string_view();
    while (const auto stamp = take_stamp(stamps)) visit(*slot, *stamp);
  }
}

}  // namespace

TagCheck::Record* TagCheck::request(std::string_view tag, std::vector<Operation*>& batch) {
  const auto [place, is_new] = records_.try_emplace(tag);
  Record& record = place->second;
  if (!is_new) return &record;
  // Not in the call's arena, which a long wait's polls would fill.
  record.name.append(call_.engine.prefix).append(tag).append(tag_suffix);
  record.read = {.key = record.name, .lookup = lookup_};
  batch.push_back(&record.read);
  return &record;
}

void TagCheck::add_named(std::vector<Operation*>& batch) {
  for (const auto tags : {call_.settings.default_tags, call_.settings.tags}) {
    for (const std::string& tag : tags) request(tag, batch)->rode_along = true;
  }
}

void TagCheck::check(std::span<Slot* const> slots) {
  std::vector<Operation*> batch;
  for_each_stamp(slots, [&](Slot&, Stamp stamp) {
    Record& record = *request(stamp.tag, batch);
    // Another server may have answered before the entry was made, which must not pass for an invalidation.
    if (record.rode_along && !call_.engine.traits.ordered && record.read.confirmed() && !confirms(record.read, stamp)) {
      record.rode_along = false;
      record.read = {.key = record.name};
      batch.push_back(&record.read);
    }
  });
  call_.execute(batch);

  for_each_stamp(slots, [&](Slot& slot, Stamp stamp) {
    const Operation& read = records_.at(stamp.tag).read;
    if (!read.confirmed()) slot.read.fail(read.error);
    slot.revoked |= !confirms(read, stamp);
  });
}

Stamps::Stamps(Call& call) : call_(call) {
  if (!call.settings.has_tags()) return;
  for (const auto tags : {call.settings.default_tags, call.settings.tags}) {
    for (const std::string& tag : tags) tags_.push_back({tag, call.tag_name_of(tag)});
  }
  std::ranges::sort(tags_, {}, &Tag::tag);
  tags_.erase(std::ranges::unique(tags_, {}, &Tag::tag).begin(), tags_.end());
}

Stamps::Stamps(Call& call, std::string_view stamps) : call_(call) {
  while (const auto stamp = take_stamp(stamps)) {
    tags_.push_back({stamp->tag, call.tag_name_of(stamp->tag), {.token = stamp->token}});
  }
}

bool Stamps::secure(Instant until) {
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    std::vector<Tag*> short_lived;
    for (Tag& tag : tags_) {
      if (tag.record.kept_until < until) short_lived.push_back(&tag);
    }
    if (short_lived.empty()) return true;
    if (!try_to_secure(short_lived, until)) return false;
  }
  return false;
}

bool Stamps::try_to_secure(std::span<Tag* const> tags, Instant until) {
  std::vector<Operation> reads;
  reads.reserve(tags.size());
  for (const Tag* tag : tags) reads.push_back({.key = tag->name});
  call_.execute(reads);

  // Half as long again, so that a busy tag is seldom rewritten.
  const Instant now = call_.now();
  const Instant padded = after(until, std::max(until - now, Millis(2)) / 2);
  struct Rewrite {
    Tag* tag;
    TagRecord record;
    std::string bytes;
  };
  std::vector<Rewrite> rewrites;
  std::vector<Operation> puts;
  rewrites.reserve(tags.size());
  for (std::size_t i = 0; i < tags.size(); ++i) {
    const auto found = record_in(reads[i]);
    const std::uint64_t taken = tags[i]->record.token;
    if (!reads[i].confirmed() || (taken != 0 && (!found || found->token != taken))) return false;
    if (found && found->kept_until >= until) {
      tags[i]->record = *found;
      continue;
    }
    const TagRecord record{found ? found->token : call_.engine.scheduler.random(), padded};
    Operation& put = puts.emplace_back(unless_changed(Operation::Kind::put, reads[i]));
    put.value = rewrites.emplace_back(Rewrite{tags[i], record, serialize(record)}).bytes;
    put.ttl = std::max(time_until(padded, now), Millis(1));
  }
  call_.execute(puts);

  for (std::size_t i = 0; i < puts.size(); ++i) {
    if (puts[i].status == Status::done) rewrites[i].tag->record = rewrites[i].record;
  }
  return std::ranges::all_of(puts, &Operation::confirmed);
}

std::string Stamps::bytes() const {
  std::string stamps;
  for (const Tag& tag : tags_) append_stamp(stamps, {tag.tag, tag.record.token});
  return stamps;
}

}  // namespace cachestore::detail
