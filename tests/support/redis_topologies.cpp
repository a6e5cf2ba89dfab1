#include "support/redis_topologies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

namespace cachestore::test {
namespace {

using std::to_string;

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void await(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw std::runtime_error("gave up waiting until " + what);
}

bool says(RedisNode& node, const Arguments& words, std::string_view text) {
  return node.must(words).text.find(text) != std::string::npos;
}

void await_replication(RedisNode& replica) {
  await("the replica is in step", [&] { return says(replica, {"INFO", "replication"}, "master_link_status:up"); });
}

Arguments node_arguments(const Arguments& extra, const Certificates* tls, std::uint16_t tls_port) {
  if (tls == nullptr) return extra;
  Arguments arguments = joined(extra, {"--tls-port", to_string(tls_port), "--tls-ca-cert-file", tls->certificate("ca"),
                                       "--tls-cert-file", tls->certificate("server"), "--tls-key-file",
                                       tls->key("server"), "--tls-cluster", "yes", "--tls-replication", "yes"});
  if (std::ranges::count(extra, "--tls-auth-clients") != 0) return arguments;
  return joined(std::move(arguments), {"--tls-auth-clients", "no"});
}

std::string url_of(std::string_view topology, const Arguments& addresses, std::string_view path,
                   const Certificates* tls) {
  return fmt::format("redis{}{}://{}{}{}", tls != nullptr ? "s" : "", topology, fmt::join(addresses, ","), path,
                     tls != nullptr ? "?tls_ca_file=" + tls->certificate("ca") : "");
}

}  // namespace

Certificates::Certificates() {
  issue("ca", {});
  const Arguments signed_by_ca{"-CA", certificate("ca"), "-CAkey", key("ca"), "-addext", "basicConstraints=CA:FALSE"};
  issue("server", joined(signed_by_ca, {"-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"}));
  issue("client", signed_by_ca);
}

void Certificates::issue(const std::string& name, const Arguments& extra) const {
  const Finished made = run(
      {.arguments = joined({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                            "-days", "2", "-subj", "/CN=test " + name, "-keyout", key(name), "-out", certificate(name)},
                           extra)});
  if (made.exit_code != 0) throw std::runtime_error("openssl made no certificate: " + made.err);
}

RedisNode::RedisNode(const Arguments& extra, const Certificates* tls)
    : is_tls_(tls != nullptr), server_(node_arguments(extra, tls, tls_port_.number())) {
  // An answer shows that it has opened all its ports.
  server_.command({"PING"});
}

RedisReply RedisNode::must(const Arguments& words) {
  RedisReply reply = server_.command(words);
  if (reply.type == '-') throw std::runtime_error(fmt::format("{} answered {}", fmt::join(words, " "), reply.text));
  return reply;
}

std::string TlsRedis::url() const { return url_of("", {node_.address()}, "", &certificates_); }

RedisCluster::Member::Member(const Arguments& extra, const Certificates* tls)
    : node(joined({"--cluster-enabled", "yes", "--cluster-port", to_string(bus.number()),
                   "--cluster-require-full-coverage", "no", "--repl-diskless-sync-delay", "0"},
                  extra),
           tls),
      id(node.must({"CLUSTER", "MYID"}).text) {}

RedisCluster::RedisCluster(Arguments extra, const Certificates* tls) : extra_(std::move(extra)), tls_(tls) {
  for (std::size_t i = 0; i < primaries; ++i) {
    RedisNode& added = members_.emplace_back(extra_, tls_).node;
    added.must({"CLUSTER", "SET-CONFIG-EPOCH", to_string(i + 1)});
    added.must(
        {"CLUSTER", "ADDSLOTSRANGE", to_string(slots * i / primaries), to_string((slots * (i + 1) / primaries) - 1)});
  }
  for (std::size_t i = 1; i < primaries; ++i) introduce(i);
  await_agreement();
}

void RedisCluster::introduce(std::size_t newcomer) {
  for (std::size_t i = 0; i < newcomer; ++i) {
    node(newcomer).must(
        {"CLUSTER", "MEET", "127.0.0.1", to_string(node(i).port()), to_string(members_[i].bus.number())});
  }
}

void RedisCluster::await_agreement() {
  for (Member& member : members_) {
    await("the cluster is formed", [&] {
      const auto is_known = [&](const Member& other) { return says(member.node, {"CLUSTER", "NODES"}, other.id); };
      return says(member.node, {"CLUSTER", "INFO"}, "cluster_state:ok\r\ncluster_slots_assigned:16384") &&
             std::ranges::all_of(members_, is_known);
    });
  }
}

std::string RedisCluster::url() const {
  Arguments addresses;
  for (std::size_t i = 0; i < primaries; ++i) addresses.push_back(members_[i].node.address());
  return url_of("+cluster", addresses, "", tls_);
}

std::size_t RedisCluster::add_empty_primary() {
  members_.emplace_back(extra_, tls_);
  introduce(size() - 1);
  await_agreement();
  return size() - 1;
}

std::size_t RedisCluster::add_replica(std::size_t primary) {
  const std::size_t added = add_empty_primary();
  node(added).must({"CLUSTER", "REPLICATE", id(primary)});
  await_replication(node(added));
  for (Member& member : members_) {
    await("the replica is known", [&] { return says(member.node, {"CLUSTER", "NODES"}, "slave " + id(primary)); });
  }
  return added;
}

int RedisCluster::slot_of(const std::string& key) { return std::stoi(node(0).must({"CLUSTER", "KEYSLOT", key}).text); }

std::size_t RedisCluster::owner_of(const std::string& key) {
  for (std::size_t i = 0; i < size(); ++i) {
    RedisServer& server = node(i).server();
    if (server.process().running() && !server.command({"EXISTS", key}).text.starts_with("MOVED")) return i;
  }
  throw std::runtime_error("no node owns " + key);
}

void RedisCluster::flush() {
  for (Member& member : members_) {
    if (says(member.node, {"INFO", "replication"}, "role:master")) member.node.server().flush();
  }
}

void RedisCluster::begin_migration(int slot, std::size_t from, std::size_t to) {
  node(to).must({"CLUSTER", "SETSLOT", to_string(slot), "IMPORTING", id(from)});
  node(from).must({"CLUSTER", "SETSLOT", to_string(slot), "MIGRATING", id(to)});
}

void RedisCluster::migrate_keys(int slot, std::size_t from, std::size_t to) {
  for (;;) {
    const RedisReply keys = node(from).must({"CLUSTER", "GETKEYSINSLOT", to_string(slot), "1000"});
    if (keys.elements.empty()) return;
    Arguments migrate{"MIGRATE", "127.0.0.1", to_string(node(to).port()), "", "0", "30000", "KEYS"};
    for (const RedisReply& key : keys.elements) migrate.push_back(key.text);
    node(from).must(migrate);
  }
}

void RedisCluster::end_migration(int slot, std::size_t from, std::size_t to) {
  for (const std::size_t each : {to, from}) node(each).must({"CLUSTER", "SETSLOT", to_string(slot), "NODE", id(to)});
}

void RedisCluster::move_slot(int slot, std::size_t from, std::size_t to) {
  begin_migration(slot, from, to);
  migrate_keys(slot, from, to);
  end_migration(slot, from, to);
}

RedisSentinels::RedisSentinels(const Settings& settings) : tls_(settings.tls) {
  Arguments common{"--repl-diskless-sync-delay", "0"};
  if (!settings.password.empty()) {
    common = joined(common, {"--requirepass", settings.password, "--masterauth", settings.password});
  }
  const std::uint16_t port = servers_.emplace_back(common, tls_).port();
  await_replication(servers_.emplace_back(joined(common, {"--replicaof", "127.0.0.1", to_string(port)}), tls_));

  for (std::size_t i = 0; i < settings.sentinels; ++i) {
    const std::string file = directory_.file(fmt::format("sentinel{}.conf", i));
    std::ofstream(file) << fmt::format(
        "sentinel monitor {0} 127.0.0.1 {1} {2}\nsentinel down-after-milliseconds {0} {3}\n{4}\n", service, port,
        (settings.sentinels / 2) + 1, settings.down_after_ms,
        settings.password.empty() ? "" : fmt::format("sentinel auth-pass {} {}", service, settings.password));
    Arguments arguments{file, "--sentinel"};
    if (!settings.sentinel_password.empty())
      arguments = joined(arguments, {"--requirepass", settings.sentinel_password});
    RedisNode& added = sentinels_.emplace_back(arguments, tls_);
    await("the sentinel knows the replica",
          [&] { return !added.must({"SENTINEL", "REPLICAS", service}).elements.empty(); });
  }
}

std::string RedisSentinels::url() const {
  Arguments addresses;
  for (const RedisNode& each : sentinels_) addresses.push_back(each.address());
  return url_of("+sentinel", addresses, fmt::format("/{}", service), tls_);
}

RedisNode& RedisSentinels::primary() {
  const RedisReply address = sentinel().must({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", service});
  return address.elements.at(1).text == to_string(servers_.front().port()) ? servers_.front() : servers_.back();
}

void RedisSentinels::fail_over() {
  const RedisNode* const old = &primary();
  await("the failover begins",
        [&] { return sentinel().server().command({"SENTINEL", "FAILOVER", service}).type == '+'; });
  await("the replica is promoted", [&] { return &primary() != old; });
}

}  // namespace cachestore::test
