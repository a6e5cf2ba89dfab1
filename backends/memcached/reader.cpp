#include "memcached/reader.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "memcached/key.hpp"

namespace cachestore::detail::memcached {
namespace {

// A revision, from the top: 16 bits of the epoch, a bit that is always set, one for a live item, and the CAS id.
constexpr int epoch_shift = 48;
constexpr std::uint64_t valid_bit = std::uint64_t{1} << 47;
constexpr std::uint64_t live_bit = std::uint64_t{1} << 46;
constexpr std::uint64_t cas_mask = live_bit - 1;

constexpr std::uint64_t stamp_of(std::uint64_t epoch) { return epoch << epoch_shift | valid_bit; }

}  // namespace

Reader::Reader(Client& client, Knowledge& knowledge, std::string_view prefix)
    : client_(client), knowledge_(knowledge), record_keys_(record_wire_keys(prefix)) {}

void Reader::answer(Batch reads) {
  const std::span<Sighting> sightings = read(reads);
  for (std::size_t i = 0; i < reads.size(); ++i) {
    Operation& operation = *reads[i];
    Sighting& sighting = sightings[i];
    operation.status = sighting.live || operation.kind == Operation::Kind::ping ? Status::done : Status::absent;
    operation.revision = revision_of(sighting);
    operation.bytes = sighting.live ? std::move(sighting.value) : std::string();
  }
}

std::span<Sighting> Reader::read(Batch operations) {
  catch_up();
  create_missing_records();

  escaped_keys_.clear();
  keys_.clear();
  for (const Operation* operation : operations) {
    const std::string_view key = operation->key;
    if (key.empty()) {
      keys_.push_back(unused_key);
    } else {
      keys_.push_back(is_plain(key) ? key : escaped_keys_.emplace_back(wire_key(key)));
    }
  }
  // Records come last. Read before the keys, they would condemn an item written just after a clear.
  keys_.insert(keys_.end(), record_keys_.begin(), record_keys_.end());
  if (keys_.empty()) keys_.push_back(unused_key);
  client_.get(keys_, items_);

  seen_.clear();
  std::ranges::transform(std::span(items_).last(record_keys_.size()), std::back_inserter(seen_), parse_record);
  revisions_hold_ = (has_read_ && seen_ == view_.records) || knowledge_.advance(view_, seen_);
  has_read_ = true;

  sightings_.clear();
  bool has_inner = false;
  for (const Item& item : std::span(items_).first(operations.size())) {
    const Envelope envelope(item);
    sightings_.push_back(
        {.live = item.cas != 0 && envelope.survives(seen_), .cas = item.cas, .write_id = envelope.write_id()});
    has_inner = has_inner || envelope.token_count() > seen_.size();
  }
  if (has_inner) check_inner_namespaces(operations);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    items_[i].bytes.erase(0, items_[i].bytes.size() - Envelope(items_[i]).value_size());
    sightings_[i].value = std::move(items_[i].bytes);
  }
  return sightings_;
}

void Reader::create_missing_records() {
  for (std::size_t i = 0; i < record_keys_.size(); ++i) {
    if (view_.records[i].token != 0) continue;
    client_.post({.verb = Write::Verb::add, .key = record_keys_[i], .bytes = new_record(RecordCause::first_use)});
  }
}

// A store on `a:b` writes keys that a store on `a` can name too, and its clear must end them for both.
void Reader::check_inner_namespaces(Batch operations) {
  std::vector<std::string> names;
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const std::size_t tokens = Envelope(items_[i]).token_count();
    const bool inner = sightings_[i].live && tokens > seen_.size();
    const std::vector<std::string> own = record_wire_keys(operations[i]->key, inner ? tokens : 0);
    names.insert(names.end(), own.begin(), own.end());
    counts.push_back(own.size());
  }
  if (names.empty()) return;
  std::vector<Item> found;
  client_.get(std::vector<std::string_view>(names.begin(), names.end()), found);
  auto next = found.begin();
  for (std::size_t i = 0; i < operations.size(); ++i) {
    Records records;
    while (records.size() < counts[i]) records.push_back(parse_record(*next++));
    sightings_[i].live = sightings_[i].live && Envelope(items_[i]).survives(records);
  }
}

std::uint64_t Reader::revision_of(const Sighting& sighting) const {
  if (!revisions_hold_ || sighting.cas > cas_mask) return 0;
  return stamp_of(view_.epoch) | (sighting.live ? live_bit : 0) | sighting.cas;
}

std::optional<Sighting> Reader::recall(std::uint64_t revision) const {
  if (!has_read_ || (revision & ~(live_bit | cas_mask)) != stamp_of(view_.epoch)) return std::nullopt;
  return Sighting{.live = (revision & live_bit) != 0, .cas = revision & cas_mask};
}

}  // namespace cachestore::detail::memcached
