#include "rig.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include <cachestore/backend.hpp>

#include "threads.hpp"

namespace cachestore::contract {
namespace {

Operation execute(Backend& backend, Operation operation) {
  backend.execute(std::array{&operation}, Deadline::clock::now() + patience);
  if (!operation.confirmed()) throw std::runtime_error("the backend did not confirm: " + operation.error);
  return operation;
}

}  // namespace

BackendRig::BackendRig(std::shared_ptr<Backend> backend, ClientConfig config)
    : backend_(std::move(backend)), config_(std::move(config)) {
  if (config_.local > 0 && !config_.local_ttl && !backend_->traits().watches) config_.local_ttl = Millis(1000);
}

Rig::Abilities BackendRig::abilities() const {
  const Backend::Traits traits = backend_->traits();
  return {.shared = !traits.in_process,
          .lists_keys = traits.lists_keys,
          .local_tier = config_.local > 0,
          .local_ttl = config_.local_ttl.value_or(Millis(0)).millis(),
          .max_value_size = traits.max_value_size};
}

std::unique_ptr<CacheStore> BackendRig::open(const std::string& name_space, const StoreOptions& options) {
  ClientConfig config = config_;
  config.name_space = name_space;
  return std::make_unique<BackendStore>("contract", backend_, config, options);
}

void BackendRig::plant(const std::string& key, const std::string& bytes) {
  execute(*backend_, {.kind = Operation::Kind::put, .key = key, .value = bytes, .raw = true});
}

std::optional<std::string> BackendRig::peek(const std::string& key) {
  Operation got = execute(*backend_, {.kind = Operation::Kind::get, .key = key, .raw = true});
  return got.status == Status::done ? std::optional(std::move(got.bytes)) : std::nullopt;
}

void BackendRig::remove(const std::string& key) {
  execute(*backend_, {.kind = Operation::Kind::erase, .key = key, .raw = true});
}

}  // namespace cachestore::contract
