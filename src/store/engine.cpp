#include "store/engine.hpp"

#include <cachestore/errors.hpp>

#include "config/client.hpp"
#include "layers/local_tier.hpp"

namespace cachestore::detail {
namespace {

Settings settings_of(const Options& defaults) {
  try {
    return Settings().with(defaults);
  } catch (const std::invalid_argument& fault) {
    throw ConfigError(fault.what());
  }
}

}  // namespace

Engine::Engine(Foundation foundation, const ClientConfig& client, const StoreOptions& options)
    : residence(foundation.residence),
      clock(options.clock),
      scheduler(*foundation.scheduler),
      reporter(std::move(foundation.reporter)),
      on_operation(options.on_operation),
      default_options(options.defaults),
      defaults(settings_of(default_options)),
      prefix(key_prefix(client)),
      timeout(client.timeout.millis()),
      traits(foundation.backend->traits()),
      checksum(traits.in_process ? Checksum::skip : Checksum::use),
      backend(std::move(foundation.backend)),
      flights([this] { return std::make_unique<Flights>(scheduler); }) {
  if (client.local != 0) {
    auto tier = std::make_shared<LocalTier>(backend, client, clock, reporter);
    residence = tier->residence();
    backend = std::move(tier);
  }
  if (!traits.in_process) backend = scopes = std::make_shared<Scopes>(backend, scheduler);
  hits_are_plain = residence.table != nullptr && !on_operation && !defaults.version && !defaults.force &&
                   !defaults.raw && !defaults.expires_at && defaults.expires_in > Millis(0);
}

std::unique_ptr<Engine> make_engine(
    const ClientConfig& client, const StoreOptions& options,
    FunctionRef<std::shared_ptr<Backend>(const std::shared_ptr<Reporter>&)> make_backend) {
  validate(client);
  auto reporter = std::make_shared<Reporter>(options.on_event);
  return std::make_unique<Engine>(Foundation{make_backend(reporter), reporter}, client, options);
}

}  // namespace cachestore::detail
