#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <cachestore/backend.hpp>
#include <cachestore/config.hpp>

#include "memcached/backend.hpp"
#include "support/process.hpp"

namespace cachestore::test {

using Kind = Operation::Kind;

inline Endpoint loopback(std::uint16_t port) { return {.host = "127.0.0.1", .port = port}; }

/// The memcached backend, with a short way to each operation.
class Rig {
 public:
  explicit Rig(std::vector<Endpoint> servers, std::string name_space = "shop", Millis timeout = patience)
      : timeout_(timeout),
        backend_(detail::make_memcached_backend(
            {.servers = std::move(servers), .client = {.name_space = std::move(name_space), .timeout = timeout}},
            std::make_shared<detail::Reporter>([](const Event&) {}))) {}
  explicit Rig(std::uint16_t port, std::string name_space = "shop", Millis timeout = patience)
      : Rig(std::vector{loopback(port)}, std::move(name_space), timeout) {}

  std::vector<Operation> run_all(std::vector<Operation> operations) {
    std::vector<Operation*> batch;
    batch.reserve(operations.size());
    for (Operation& operation : operations) batch.push_back(&operation);
    backend_->execute(batch, after(std::chrono::steady_clock::now(), timeout_));
    return operations;
  }

  /// Runs a copy of `pattern` for each key.
  std::vector<Operation> run_each(const std::vector<std::string>& keys, const Operation& pattern) {
    std::vector<Operation> operations(keys.size(), pattern);
    for (std::size_t i = 0; i < keys.size(); ++i) operations[i].key = keys[i];
    return run_all(std::move(operations));
  }

  Operation run(Operation operation) { return run_all({std::move(operation)}).front(); }
  Operation ping() { return run({.kind = Kind::ping}); }
  Operation get(std::string_view key) { return run({.key = key}); }
  Status erase(std::string_view key) { return run({.kind = Kind::erase, .key = key}).status; }
  Status put(std::string_view key, std::string_view value) {
    return run({.kind = Kind::put, .key = key, .value = value}).status;
  }
  Status put_raw(std::string_view key, std::string_view value) {
    return run({.kind = Kind::put, .key = key, .value = value, .raw = true}).status;
  }
  Status put_if(Condition condition, std::string_view key, std::string_view value, std::string_view expected = {}) {
    return run({.kind = Kind::put, .condition = condition, .key = key, .value = value, .expected = expected}).status;
  }
  /// A put on condition that the key is as `seen` found it.
  Status replace(const Operation& seen, std::string_view value) {
    return run({.kind = Kind::put,
                .condition = seen.status == Status::done ? Condition::equals : Condition::absent,
                .key = seen.key,
                .value = value,
                .expected = seen.bytes,
                .revision = seen.revision})
        .status;
  }
  Outcome clear(std::string prefix = "shop:") {
    return backend_->sweep({.prefix = std::move(prefix), .timeout = timeout_});
  }

 private:
  Millis timeout_;
  std::shared_ptr<Backend> backend_;
};

inline std::vector<std::string> numbered_keys(std::size_t count) {
  std::vector<std::string> keys;
  keys.reserve(count);
  while (keys.size() < count) keys.push_back("shop:" + std::to_string(keys.size()));
  return keys;
}

inline std::size_t count(const std::vector<Operation>& operations, Status status) {
  return std::ranges::count(operations, status, &Operation::status);
}

}  // namespace cachestore::test
