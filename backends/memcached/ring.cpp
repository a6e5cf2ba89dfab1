#include "memcached/ring.hpp"

#include <string>
#include <utility>

#include "layers/layer.hpp"
#include "memcached/key.hpp"

namespace cachestore::detail::memcached {
namespace {

/// Answers any operation by sweeping its server, so that a fanout can sweep all at once.
class Sweeper final : public Layer {
 public:
  Sweeper(std::shared_ptr<Backend> server, const Sweep& request) : Layer(std::move(server)), request_(request) {}

  void execute(Batch batch, Deadline /*deadline*/) override {
    const Outcome outcome = sweep(request_);
    for (Operation* operation : batch) operation->status = Status::done;
    if (outcome.failed()) fail_all(batch, outcome.error());
  }

 private:
  const Sweep& request_;
};

std::vector<Backend*> pointers_to(const std::vector<std::shared_ptr<Backend>>& servers) {
  std::vector<Backend*> pointers;
  pointers.reserve(servers.size());
  for (const auto& server : servers) pointers.push_back(server.get());
  return pointers;
}

}  // namespace

Ring::Ring(const std::vector<Endpoint>& endpoints, std::vector<std::shared_ptr<Backend>> servers)
    : servers_(std::move(servers)) {
  for (const Endpoint& endpoint : endpoints) add_server(*continuum_, endpoint);
  memcached_behavior_set(continuum_.get(), MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
}

std::size_t Ring::position_of(const Operation& operation) const {
  std::string_view key = operation.neighbour.empty() ? operation.key : operation.neighbour;
  std::string escaped;
  if (!is_plain(key)) key = escaped = wire_key(key);
  return memcached_generate_hash(continuum_.get(), key.data(), key.size());
}

void Ring::execute(Batch batch, Deadline deadline) {
  if (batch.size() == 1 && batch.front()->kind != Operation::Kind::ping) {
    servers_[position_of(*batch.front())]->execute(batch, deadline);
    return;
  }
  std::vector<Fanout::Share> shares;
  shares.reserve(servers_.size());
  for (const auto& server : servers_) shares.push_back({server.get(), {}});
  for (Operation* operation : batch) {
    if (operation->kind == Operation::Kind::ping) {
      fanout_.ping(pointers_to(servers_), *operation, deadline);
    } else {
      shares[position_of(*operation)].operations.push_back(operation);
    }
  }
  fanout_.execute(shares, deadline);
}

Outcome Ring::sweep(const Sweep& sweep) {
  std::vector<std::shared_ptr<Backend>> sweepers;
  sweepers.reserve(servers_.size());
  for (const auto& server : servers_) sweepers.push_back(std::make_shared<Sweeper>(server, sweep));
  Operation verdict{.kind = Operation::Kind::ping};
  fanout_.ping(pointers_to(sweepers), verdict, after(std::chrono::steady_clock::now(), sweep.timeout));
  return verdict.confirmed() ? Outcome(true) : Outcome::failure(verdict.error);
}

void Ring::add_stats(Stats& stats) const {
  for (const auto& server : servers_) server->add_stats(stats);
}

}  // namespace cachestore::detail::memcached
