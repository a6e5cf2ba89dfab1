// The hit that takes no lock and writes no shared memory. Whatever is in doubt here is left to the general path,
// which also does the reporting.

#include "store/resident.hpp"

#include <cachestore/cache_store.hpp>

#include "entry/names.hpp"
#include "store/rules.hpp"
#include "table/table.hpp"

namespace cachestore {
namespace detail {
namespace {

[[gnu::noinline]] bool decode_and_attach(Table& table, const Node& node, Payload payload, Receiver& receiver,
                                         std::size_t position) {
  if (node.has_attachment()) return receiver.decode(position, payload);
  const ObjectType& type = *receiver.object_type;
  Object object = type.decode(payload);
  if (!object) return false;
  receiver.adopt(position, object);
  // An object's heap cannot be measured. A container's is commonly larger than its encoding.
  const std::size_t heap = payload.bytes.size() * (payload.kind == ValueKind::text ? 1 : 2);
  table.attach(node, &type, std::move(object), type.size + heap);
  return true;
}

[[gnu::always_inline]] inline bool hand_over(Table& table, const Node& node, ValueKind kind, std::string_view bytes,
                                             Receiver& receiver, std::size_t position) noexcept {
  // A payload is made where it is passed: a copy of one just made stalls on its narrow stores.
  try {
    if (receiver.object_type == nullptr) [[likely]] {
      return receiver.decode(position, {kind, bytes});
    }
    const Object* const object = node.object(receiver.object_type);
    if (object == nullptr) return decode_and_attach(table, node, {kind, bytes}, receiver, position);
    receiver.adopt(position, *object);
    return true;
  } catch (...) {
    return false;
  }
}

bool tags_hold(const Engine& engine, std::string_view stamps) {
  const Table& table = *engine.residence.table;
  std::array<char, 256> short_name;  // NOLINT(*-member-init)
  std::string long_name;
  while (const auto stamp = take_stamp(stamps)) {
    const std::size_t size = stamp->tag.size() + tag_suffix.size();
    if (size > short_name.size()) long_name.resize(size);
    char* const name = size > short_name.size() ? long_name.data() : short_name.data();
    std::ranges::copy(tag_suffix, std::ranges::copy(stamp->tag, name).out);

    const Node* const node = table.find({name, size});
    if (node == nullptr || !engine.clock.is_before(node->expires())) return false;
    const auto record = parse_tag_record(node->bytes());
    if (!record || record->token != stamp->token) return false;
    table.record_access(*node);
  }
  return true;
}

[[gnu::noinline]] Resident serve_elaborate(const Engine& engine, const Node& node,
                                           const std::optional<std::string_view>& version, Receiver& receiver,
                                           std::size_t position) {
  const auto entry = parse_entry(node.bytes(), Checksum::skip);
  if (!entry || !entry->has_value() || entry->plain_size || !version_matches(*entry, version)) return Resident::unknown;
  if (!engine.clock.is_before(std::min(entry->fresh_until, node.expires()))) return Resident::unknown;
  if (!entry->stamps.empty() && !tags_hold(engine, entry->stamps)) return Resident::unknown;
  if (!hand_over(*engine.residence.table, node, entry->kind, entry->payload, receiver, position)) {
    return Resident::unknown;
  }
  if (receiver.due != nullptr && !engine.clock.is_before(entry->refresh_at))
    receiver.due->positions.push_back(position);
  return entry->extended_from ? Resident::extended : Resident::fresh;
}

[[gnu::always_inline]] inline bool may_look_up(const Engine& engine, std::string_view key) {
  return engine.residence.is_open() && !key.empty() && key.back() != record_mark;
}

[[gnu::always_inline]] inline bool is_fresh(const Engine& engine, const Node& node, PlainEntry entry) {
  return engine.clock.is_before(std::min(entry.fresh_until(), node.expires()));
}

[[gnu::always_inline]] inline Resident serve(Engine& engine, std::string_view key,
                                             const std::optional<std::string_view>& version, Receiver& receiver,
                                             std::size_t position) {
  if (!may_look_up(engine, key)) [[unlikely]] {
    return Resident::unknown;
  }
  Table& table = *engine.residence.table;
  const ReadGuard guard;
  const Node* const node = table.find(key);
  if (node == nullptr) [[unlikely]] {
    return engine.residence.is_complete() ? Resident::absent : Resident::unknown;
  }

  Resident found = Resident::unknown;
  if (const auto plain = PlainEntry::view(node->bytes()); plain && !version) [[likely]] {
    if (is_fresh(engine, *node, *plain) && hand_over(table, *node, plain->kind(), plain->payload(), receiver, position))
        [[likely]] {
      found = Resident::fresh;
    }
  } else {
    found = serve_elaborate(engine, *node, version, receiver, position);
  }
  if (found != Resident::unknown) table.record_access(*node);
  return found;
}

[[gnu::always_inline]] inline bool hit(Engine& engine, std::string_view key,
                                       const std::optional<std::string_view>& version, Receiver& receiver) {
  if (!engine.hits_are_plain) [[unlikely]] {
    return false;
  }
  const Resident found = serve(engine, key, version, receiver, 0);
  if (!is_served(found)) [[unlikely]] {
    return false;
  }
  Tally& tally = engine.tallies.local();
  (found == Resident::fresh ? tally.hits : tally.stale_hits).add();
  return true;
}

}  // namespace

Resident serve_resident(Call& call, std::size_t position, Receiver& receiver) {
  if (call.settings.raw) return Resident::unknown;
  const Resident found = serve(call.engine, call.keys[position], call.settings.version, receiver, position);
  if (is_served(found)) call.count(found == Resident::fresh ? Trace::Result::hit : Trace::Result::stale_hit);
  return found;
}

}  // namespace detail

bool CacheStore::read_resident(std::string_view key, detail::Receiver& receiver) {
  return detail::hit(*engine_, key, std::nullopt, receiver);
}

bool CacheStore::read_resident(std::string_view key, detail::Receiver& receiver, const Options& options) {
  if (options.raw || detail::fault_in(options) != nullptr) return false;
  return options.version ? detail::hit(*engine_, key, *options.version, receiver) : read_resident(key, receiver);
}

bool CacheStore::fetch_resident(std::string_view key, detail::Receiver& receiver, const Options& options) {
  if (options.force.value_or(false) || options.expires_at) return false;
  return detail::allows_hit(options.expires_in.value_or(never)) && read_resident(key, receiver, options);
}

std::string CacheStore::read_resident_text(std::string_view key, bool& found) {
  detail::Engine& engine = *engine_;
  if (!engine.hits_are_plain || !detail::may_look_up(engine, key)) [[unlikely]] {
    return {};
  }
  const detail::Table& table = *engine.residence.table;
  const detail::ReadGuard guard;
  const detail::Node* const node = table.find(key);
  if (node == nullptr) [[unlikely]] {
    return {};
  }
  const auto plain = detail::PlainEntry::view(node->bytes());
  if (!plain || plain->kind() != ValueKind::text || !detail::is_fresh(engine, *node, *plain)) [[unlikely]] {
    return {};
  }
  table.record_access(*node);
  engine.tallies.local().hits.add();
  found = true;
  return std::string(plain->payload());
}

}  // namespace cachestore
