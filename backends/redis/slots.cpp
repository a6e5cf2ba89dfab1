#include "redis/slots.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "redis/router.hpp"
#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

/// CRC-16/XMODEM, as the cluster specification prescribes.
constexpr auto crc_table = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

/// Takes what precedes the first `separator`, and the separator, off the front of `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::size_t checked_slot(std::int64_t number) {
  if (number < 0 || static_cast<std::size_t>(number) >= slot_count) throw_unexpected_reply();
  return static_cast<std::size_t>(number);
}

std::size_t parse_slot(std::string_view digits) {
  std::int64_t number = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return checked_slot(number);
}

/// A node that does not know the host leaves it out, or writes '?'. It is then the one that was asked.
Endpoint node_at(std::string_view host, std::string_view port, const Endpoint& informant) {
  return endpoint_of(host.empty() || host == "?" ? informant.host : host, port);
}

/// `host:port`, where an IPv6 address has no brackets.
std::optional<Endpoint> parse_address(std::string_view address, const Endpoint& informant) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  try {
    return node_at(address.substr(0, colon), address.substr(colon + 1), informant);
  } catch (const LinkError&) {
    return std::nullopt;
  }
}

Endpoint parse_node(const Reply& node, const Endpoint& informant) {
  const std::vector<Reply>& fields = node.as_array(3);
  const std::string_view host = fields[0].is(Reply::Type::nil) ? "" : std::string_view(fields[0].as_string());
  return node_at(host, std::to_string(fields[1].as_integer()), informant);
}

template <class T>
std::size_t add_unless_there(std::vector<T>& all, T one) {
  const auto index = static_cast<std::size_t>(std::ranges::find(all, one) - all.begin());
  if (index == all.size()) all.push_back(std::move(one));
  return index;
}

// id address@bus-port flags primary ping-sent pong-received epoch link-state slots...
Member parse_member(std::string_view line, const Endpoint& informant) {
  Member member{.id = std::string(take_until(line, ' '))};
  std::string_view address = take_until(line, ' ');
  member.endpoint = parse_address(take_until(address, '@'), informant);
  member.is_informant = take_until(line, ' ').starts_with("myself");
  for (int skipped = 0; skipped < 5; ++skipped) take_until(line, ' ');
  while (!line.empty()) {
    std::string_view slots = take_until(line, ' ');
    if (!slots.starts_with('[')) {
      const std::size_t first = parse_slot(take_until(slots, '-'));
      member.ranges.emplace_back(first, slots.empty() ? first : parse_slot(slots));
    } else if (const std::size_t arrow = slots.find("->-"); arrow != std::string_view::npos) {
      std::string_view receiver = slots.substr(arrow + 3);
      member.migrations.emplace_back(parse_slot(slots.substr(1)), take_until(receiver, ']'));
    }
  }
  return member;
}

}  // namespace

std::size_t slot_of(std::string_view key) {
  // Only a hash tag counts, where there is one: what lies between the first '{' and the next '}', unless that is empty.
  if (const std::size_t open = key.find('{'); open != std::string_view::npos) {
    const std::size_t close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  }
  std::uint16_t crc = 0;
  for (const char byte : key) {
    crc = static_cast<std::uint16_t>((crc << 8) ^ crc_table[(crc >> 8) ^ static_cast<unsigned char>(byte)]);
  }
  return crc % slot_count;
}

Discovery::Answer parse_slots(const Reply& reply, const Endpoint& informant) {
  // Sorted, so that equal layouts compare equal whoever told them.
  std::vector<const std::vector<Reply>*> ranges;
  for (const Reply& range : reply.as_array()) ranges.push_back(&range.as_array(3));
  if (ranges.empty()) throw LinkError("its cluster has no slots assigned; create it with redis-cli --cluster create");
  if (ranges.size() > slot_count) throw_unexpected_reply();
  std::ranges::sort(ranges, {}, [](const std::vector<Reply>* range) { return range->front().integer; });

  Discovery::Answer answer;
  Layout& layout = answer.layout;
  layout.owners.assign(slot_count, Layout::no_owner);
  for (const std::vector<Reply>* each : ranges) {
    const std::vector<Reply>& range = *each;
    const std::size_t owner = add_unless_there(layout.primaries, parse_node(range[2], informant));
    if (owner == layout.ids.size()) {
      layout.ids.push_back(range[2].elements[2].as_string());
      for (const Reply& node : std::span(range).subspan(2)) answer.informants.push_back(parse_node(node, informant));
    }
    const std::size_t last = checked_slot(range[1].as_integer());
    for (std::size_t slot = checked_slot(range[0].as_integer()); slot <= last; ++slot) {
      layout.owners[slot] = static_cast<std::uint16_t>(owner);
    }
  }
  return answer;
}

std::optional<Redirection> parse_redirection(std::string_view error, const Endpoint& sender) {
  if (is_error(error, "TRYAGAIN")) return Redirection{sender, false};
  const bool asking = is_error(error, "ASK");
  if (!asking && !is_error(error, "MOVED")) return std::nullopt;
  std::optional<Endpoint> target = parse_address(error.substr(error.rfind(' ') + 1), sender);
  if (!target) return std::nullopt;
  return Redirection{std::move(*target), asking};
}

std::vector<Member> parse_nodes(std::string_view text, const Endpoint& informant) {
  std::vector<Member> members;
  while (!text.empty()) members.push_back(parse_member(take_until(text, '\n'), informant));
  return members;
}

}  // namespace cachestore::detail::redis
