#include "layers/local_tier.hpp"

#include <fmt/format.h>

#include <vector>

#include "config/client.hpp"
#include "entry/compression.hpp"
#include "entry/entry.hpp"
#include "entry/names.hpp"
#include "platform/random.hpp"

namespace cachestore::detail {
namespace {

Millis max_age_of(const ClientConfig& config, const Backend::Traits& traits) {
  if (config.local_ttl) return config.local_ttl->millis();
  return traits.watches ? never : std::chrono::seconds(1);
}

}  // namespace

LocalTier::LocalTier(std::shared_ptr<Backend> inner, const ClientConfig& config, const WallClock& clock,
                     std::shared_ptr<Reporter> reporter)
    : Layer(std::move(inner)),
      prefix_(key_prefix(config)),
      max_age_(max_age_of(config, traits())),
      timeout_(config.timeout.millis()),
      in_process_(traits().in_process),
      clock_(clock),
      reporter_(std::move(reporter)),
      table_({.size = config.local}, clock) {
  if (traits().watches) {
    start_watching();
  } else {
    gate_.open();
  }
}

void LocalTier::start_watching() {
  Link& link = link_.get();
  if (!link.started.exchange(true)) link.subscription = Layer::watch(prefix_, *this);
}

std::string_view LocalTier::name_of(const Operation& operation) const { return operation.key.substr(prefix_.size()); }

void LocalTier::execute(Batch batch, Deadline deadline) {
  std::vector<const Operation*> awaited;
  std::string placeholder;
  const Instant sent = clock_.now();
  if (gate_.is_open()) {
    append_number<8>(placeholder, random_bits());
    for (const Operation* read : batch) {
      if (!read->lookup || read->raw) continue;
      // Only the first of concurrent readers gets to: if each displaced the last, a hot key would never be kept.
      const Status status =
          table_.put(name_of(*read), placeholder, after(sent, timeout_), false, Condition::absent, {});
      if (status == Status::done) awaited.push_back(read);
    }
  } else {
    start_watching();
  }

  Layer::execute(batch, deadline);

  for (const Operation* read : awaited) {
    if (!keep(*read, placeholder, sent)) table_.erase(name_of(*read), Condition::equals, placeholder);
  }
  for (const Operation* change : batch) {
    if (outdates_copies(*change)) changed(change->key);
  }
}

bool LocalTier::keep(const Operation& read, std::string_view placeholder, Instant sent) {
  if (read.status != Status::done) return false;
  const auto put = [&](std::string_view bytes, Instant until) {
    return table_.put(name_of(read), bytes, std::min(until, after(sent, max_age_)), false, Condition::equals,
                      placeholder) == Status::done;
  };
  if (read.key.ends_with(tag_suffix)) {
    const auto record = parse_tag_record(read.bytes);
    return record && put(read.bytes, record->kept_until);
  }
  auto entry = parse_entry(read.bytes, in_process_ ? Checksum::skip : Checksum::use);
  if (!entry || !entry->has_value() || entry->kind == ValueKind::counter || entry->fresh_until <= sent) return false;
  if (!entry->plain_size) return put(read.bytes, entry->fresh_until);
  std::string plain;
  return *entry->plain_size <= table_.max_value_size() && decompress(*entry, plain) &&
         put(serialize(*entry, Checksum::skip), entry->fresh_until);
}

Outcome LocalTier::sweep(const Sweep& sweep) {
  Outcome outcome = Layer::sweep(sweep);
  table_.erase_if([&, key = prefix_](std::string_view name) mutable {
    key.replace(prefix_.size(), std::string::npos, name);
    return key.starts_with(sweep.prefix) && (!sweep.matches || sweep.matches(key));
  });
  return outcome;
}

void LocalTier::add_stats(Stats& stats) const {
  table_.add_stats(stats);
  Layer::add_stats(stats);
}

void LocalTier::watching() {
  gate_.close();
  // Reported while the gate is closed, since no notice is heard until a slow listener returns.
  if (reported_off_.exchange(false)) {
    reporter_->report({.kind = Event::Kind::local_tier_on, .message = "the local tier is in use again"});
  }
  table_.erase_if(nullptr);
  gate_.open_in_this_process();
}

void LocalTier::changed(std::string_view key) {
  if (key.starts_with(prefix_)) table_.erase(key.substr(prefix_.size()), Condition::none, {});
}

void LocalTier::lost(std::string_view cause) {
  gate_.close();
  table_.erase_if(nullptr);
  if (reported_off_.exchange(true)) return;
  reporter_->report({.kind = Event::Kind::local_tier_off,
                     .message = fmt::format("the local tier is bypassed, and reads go to the server: {}", cause)});
}

}  // namespace cachestore::detail
