// A pass over the nodes misses a key only if it moves from a node not yet scanned to one already scanned. One migration
// moves a key once, so a second pass finds it, unless its slot has set out for yet another node by then. Each pass is
// therefore followed by a survey of where the slots are headed, and passes repeat for as long as one is in doubt.

#include "redis/cluster_sweep.hpp"

#include <algorithm>
#include <bitset>
#include <set>

#include "redis/slots.hpp"

namespace cachestore::detail::redis {
namespace {

constexpr int most_passes = 8;

/// What the nodes say of their own slots, which no rumour can outdate.
class Survey {
 public:
  Survey(Directory& directory, Millis timeout) {
    const auto routes = directory.routes(after(Deadline::clock::now(), timeout));
    holders_ = routes->servers;
    met_.insert(routes->layout.ids.begin(), routes->layout.ids.end());
    for (std::size_t asked = 0; asked < holders_.size(); ++asked) {  // NOLINT(modernize-loop-convert): it grows.
      take_in(members_known_to(*holders_[asked], timeout), directory);
    }
  }

  [[nodiscard]] const std::vector<std::shared_ptr<Server>>& holders() const { return holders_; }
  [[nodiscard]] const std::bitset<slot_count>& migrating() const { return migrating_; }

  [[nodiscard]] std::bitset<slot_count> turned_since(const Survey& earlier) const {
    std::bitset<slot_count> turned;
    for (std::size_t slot = 0; slot < slot_count; ++slot) turned[slot] = headings_[slot] != earlier.headings_[slot];
    return turned;
  }

 private:
  static std::vector<Member> members_known_to(Server& server, Millis timeout) {
    // Through the breaker first, so that a node known to be down costs no timeout.
    Operation ping{.kind = Operation::Kind::ping};
    execute_one(server, ping, after(Deadline::clock::now(), timeout));
    if (ping.status == Status::failed) throw LinkError(ping.error);
    std::vector<Member> members;
    server.node().converse(timeout, [&](Link& link, Deadline deadline) {
      members = parse_nodes(link.call(deadline, "CLUSTER", "NODES").as_string(), server.node().endpoint());
    });
    return members;
  }

  void take_in(const std::vector<Member>& members, Directory& directory) {
    const auto informant = std::ranges::find_if(members, &Member::is_informant);
    if (informant == members.end()) throw_unexpected_reply();
    const std::hash<std::string> hash;
    const std::size_t own = hash(informant->id);
    for (const auto& [first, last] : informant->ranges) {
      for (std::size_t slot = first; slot <= last; ++slot) headings_[slot] = own;
    }
    std::set<std::string_view> receivers;
    for (const auto& [slot, receiver] : informant->migrations) {
      headings_[slot] = hash(receiver);
      migrating_.set(slot);
      receivers.insert(receiver);
    }
    // The routes lack a node that was just promoted, and one that is receiving its first slot.
    for (const Member& member : members) {
      const bool holds_keys = !member.ranges.empty() || receivers.contains(member.id);
      if (holds_keys && member.endpoint && met_.insert(member.id).second) {
        holders_.push_back(directory.visit(*member.endpoint));
      }
    }
  }

  std::vector<std::shared_ptr<Server>> holders_;
  std::set<std::string> met_;
  /// For each slot, a hash of the id of the node that has it or is receiving it.
  std::vector<std::size_t> headings_ = std::vector<std::size_t>(slot_count);
  std::bitset<slot_count> migrating_;
};

}  // namespace

Outcome sweep_cluster(Directory& directory, Backend& eraser, const Sweep& sweep) {
  Survey before(directory, sweep.timeout);
  std::bitset<slot_count> in_doubt;
  bool removed_any = false;
  for (int pass = 0; pass < most_passes; ++pass) {
    for (const auto& holder : before.holders()) {
      const Outcome outcome = holder->node().sweep_through(eraser, sweep);
      if (outcome.failed()) throw LinkError(outcome.error());
      if (outcome) removed_any = true;
    }
    Survey since(directory, sweep.timeout);
    const std::bitset<slot_count> turned = since.turned_since(before);
    in_doubt = pass == 0 ? turned | before.migrating() : turned & in_doubt;
    if (in_doubt.none()) return Outcome(removed_any);
    before = std::move(since);
  }
  throw LinkError("the Redis cluster kept moving the same slots while its keys were being removed");
}

}  // namespace cachestore::detail::redis
