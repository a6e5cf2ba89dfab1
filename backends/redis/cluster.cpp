#include "redis/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <thread>
#include <unordered_map>

#include "config/client.hpp"
#include "redis/cluster_sweep.hpp"
#include "redis/connection.hpp"
#include "redis/slots.hpp"

namespace cachestore::detail::redis {
namespace {

/// MOVED and then ASK are the usual way of things. Beyond them the nodes disagree, and need a moment.
constexpr int prompt_rounds = 2;
constexpr int most_rounds = 32;
constexpr Millis longest_pause{20};

Discovery discovery_of(const std::vector<Endpoint>& seeds, const Access& access) {
  return {.name = "Redis cluster at " + describe(seeds.front()),
          .seeds = seeds,
          .access = access,
          .ask = [](Link& link, const Endpoint& informant, Deadline deadline) {
            return parse_slots(link.call(deadline, "CLUSTER", "SLOTS"), informant);
          }};
}

/// The index of the primary for the operation's key. When there is none, the operation has failed.
std::optional<std::size_t> owner_of(Operation& operation, const Layout& layout) {
  const std::size_t slot = slot_of(operation.key);
  if (layout.owners[slot] != Layout::no_owner) return layout.owners[slot];
  operation.fail(fmt::format("no node of the Redis cluster serves slot {}; run redis-cli --cluster fix", slot));
  return std::nullopt;
}

bool any_has(Batch batch, Status status) { return std::ranges::count(batch, status, &Operation::status) != 0; }

void fail_redirected(Operation& operation, std::string_view cause) {
  operation.fail(fmt::format("the Redis cluster {} ({})", cause, operation.error));
}

/// A share's redirected operations in their order, each with its key's latest redirection. One that a later operation
/// on its key has overtaken fails instead, since repeating it would reverse the two.
std::vector<std::pair<Operation*, Redirection>> redirected_in(const Fanout::Share& share) {
  std::vector<std::pair<Operation*, Redirection>> redirected;
  if (!any_has(share.operations, Status::refused)) return redirected;
  const Endpoint& sender = static_cast<const Server*>(share.server)->node().endpoint();
  std::unordered_map<std::string_view, std::optional<Redirection>> latest;
  for (Operation* each : std::views::reverse(share.operations)) {
    Operation& operation = *each;
    const auto own = operation.status == Status::refused ? parse_redirection(operation.error, sender) : std::nullopt;
    std::optional<Redirection>& of_key = latest.try_emplace(operation.key, own).first->second;
    if (!own) {
      of_key.reset();
    } else if (of_key) {
      redirected.emplace_back(&operation, *of_key);
    } else {
      fail_redirected(operation, "moved the key in the middle of a batch");
    }
  }
  std::ranges::reverse(redirected);
  return redirected;
}

}  // namespace

Cluster::Cluster(const std::vector<Endpoint>& seeds, const NodeSettings& settings)
    : Router(discovery_of(seeds, settings.access), settings), timeout_(settings.access.timeout) {}

void Cluster::route(Batch batch, const Routes& routes, Deadline deadline) {
  if (batch.size() == 1 && batch.front()->kind != Operation::Kind::ping) {
    const std::optional<std::size_t> owner = owner_of(*batch.front(), routes.layout);
    if (!owner) return;
    Server& server = *routes.servers[*owner];
    server.execute(batch, deadline);
    if (any_has(batch, Status::refused)) follow_redirections({{&server, {batch.front()}}}, deadline);
    return;
  }

  Shares shares;
  shares.reserve(routes.servers.size());
  for (const auto& server : routes.servers) shares.push_back({server.get(), {}});
  for (Operation* operation : batch) {
    if (operation->kind == Operation::Kind::ping) {
      ping(*operation, routes, deadline);
    } else if (const std::optional<std::size_t> owner = owner_of(*operation, routes.layout)) {
      shares[*owner].operations.push_back(operation);
    }
  }
  fanout_.execute(shares, deadline);
  if (!any_has(batch, Status::refused)) return;
  // A large batch may rightly outlast its deadline, for as long as the nodes keep answering.
  const Deadline now = Deadline::clock::now();
  if (now >= deadline && !any_has(batch, Status::failed)) deadline = after(now, timeout_);
  follow_redirections(std::move(shares), deadline);
}

void Cluster::ping(Operation& ping, const Routes& routes, Deadline deadline) {
  std::vector<Backend*> servers;
  servers.reserve(routes.servers.size());
  for (const auto& server : routes.servers) servers.push_back(server.get());
  fanout_.ping(servers, ping, deadline);
}

// A redirected command was not run, so sending it again is safe whatever it does.
void Cluster::follow_redirections(Shares shares, Deadline deadline) {
  std::vector<std::shared_ptr<Server>> held;
  for (int round = 0; !(shares = redirect(shares, held)).empty(); ++round) {
    const Millis pause = std::clamp(Millis(2 * (round + 1 - prompt_rounds)), Millis(0), longest_pause);
    // With no time left for an answer, a healthy node would be blamed for a timeout.
    const bool gives_up = round == most_rounds || Deadline::clock::now() + 2 * pause >= deadline;
    if (!gives_up) {
      std::this_thread::sleep_for(pause);
      fanout_.execute(shares, deadline);
    }
    for (const Fanout::Share& share : shares) {
      for (Operation* operation : share.operations) {
        operation->revision = 0;
        if (gives_up) fail_redirected(*operation, "kept redirecting a key; run redis-cli --cluster check");
      }
    }
    if (gives_up) return;
  }
}

Cluster::Shares Cluster::redirect(const Shares& shares, std::vector<std::shared_ptr<Server>>& held) {
  Shares next;
  for (const Fanout::Share& share : shares) {
    for (const auto& [operation, redirection] : redirected_in(share)) {
      if (!redirection.asking) directory().hurry();
      operation->revision = redirection.asking ? asking : 0;
      Server* const target = held.emplace_back(directory().visit(redirection.target)).get();
      auto found = std::ranges::find(next, target, &Fanout::Share::server);
      if (found == next.end()) found = next.insert(found, {target, {}});
      found->operations.push_back(operation);
    }
  }
  return next;
}

Outcome Cluster::sweep_primaries(const Sweep& sweep) { return sweep_cluster(directory(), *this, sweep); }

}  // namespace cachestore::detail::redis
