#include "redis/rig.hpp"

#include <algorithm>

#include "redis/backend.hpp"

namespace cachestore::test {

RedisConfig config_for(std::uint16_t port) { return {.servers = {loopback(port)}, .client = {.timeout = patience}}; }

RedisConfig config_for(RedisCluster& cluster) {
  RedisConfig config = config_for(cluster.node(0).port());
  config.topology = RedisConfig::Topology::cluster;
  return config;
}

RedisConfig config_for(RedisSentinels& sentinels) {
  RedisConfig config = config_for(sentinels.sentinel().port());
  config.topology = RedisConfig::Topology::sentinel;
  config.service = RedisSentinels::service;
  return config;
}

Client::Client(const RedisConfig& config)
    : timeout_(config.client.timeout.millis()),
      backend_(detail::make_redis_backend(config, std::make_shared<detail::Reporter>([](const Event&) {}))) {}

std::vector<Operation> Client::run_all(std::vector<Operation> operations) const {
  std::vector<Operation*> batch;
  batch.reserve(operations.size());
  for (Operation& operation : operations) batch.push_back(&operation);
  backend_->execute(batch, Deadline::clock::now() + timeout_);
  return operations;
}

Outcome Client::sweep(Sweep sweep) const {
  sweep.timeout = timeout_;
  return backend_->sweep(sweep);
}

std::vector<Operation> Client::run_each(Kind kind, const std::vector<std::string>& keys) const {
  std::vector<Operation> operations;
  operations.reserve(keys.size());
  for (const std::string& key : keys) operations.push_back({.kind = kind, .key = key, .value = key});
  return run_all(std::move(operations));
}

std::string first_error(const RedisConfig& config) {
  const Operation ping = Client(config).ping();
  return ping.status == Status::failed ? ping.error : "";
}

std::vector<std::string> numbered_keys(const std::string& prefix, std::size_t count) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (std::size_t i = 0; i < count; ++i) keys.push_back(prefix + std::to_string(i));
  return keys;
}

std::size_t count_of(const std::vector<Operation>& operations, Status status) {
  return static_cast<std::size_t>(std::ranges::count(operations, status, &Operation::status));
}

std::size_t count_own_values(const std::vector<Operation>& gets) {
  const auto is_own = [](const Operation& get) { return get.status == Status::done && get.bytes == get.key; };
  return static_cast<std::size_t>(std::ranges::count_if(gets, is_own));
}

bool Listener::watches(int times) const {
  return eventually([&] { return times_watching() >= times && is_watching(); });
}

bool Listener::hears_of(const std::string& key) const {
  return eventually([&] { return keys().contains(key); });
}

bool Listener::loses(std::string_view cause) const {
  return eventually([&] {
    const std::lock_guard lock(mutex_);
    return causes_.find(cause) != std::string::npos;
  });
}

bool Listener::is_watching() const {
  const std::lock_guard lock(mutex_);
  return is_watching_;
}

int Listener::times_watching() const {
  const std::lock_guard lock(mutex_);
  return times_watching_;
}

std::set<std::string> Listener::keys() const {
  const std::lock_guard lock(mutex_);
  return keys_;
}

void Listener::watching() {
  const std::lock_guard lock(mutex_);
  is_watching_ = true;
  ++times_watching_;
}

void Listener::changed(std::string_view key) {
  const std::lock_guard lock(mutex_);
  keys_.emplace(key);
}

void Listener::lost(std::string_view cause) {
  const std::lock_guard lock(mutex_);
  is_watching_ = false;
  causes_.append(cause).append("\n");
}

}  // namespace cachestore::test
