#include "store/settings.hpp"

#include <stdexcept>

#include <cachestore/detail/short_forms.hpp>

namespace cachestore::detail {
namespace {

// Never destroyed, as a store with static storage may be used until the very end.
constinit const union NoOptions {
  Options value{};
  ~NoOptions() {}
} no_options;

void take(Millis& setting, const std::optional<Duration>& option) {
  if (option) setting = option->millis();
}

Settings overridden(const Settings& defaults, const Options& options) {
  if (const char* fault = fault_in(options)) throw std::invalid_argument(std::string("cachestore: ") + fault);

  Settings result = defaults;
  take(result.expires_in, options.expires_in);
  if (options.expires_in) result.expires_at.reset();
  if (options.expires_at) result.expires_at = std::chrono::floor<Millis>(*options.expires_at);
  take(result.race_condition_ttl, options.race_condition_ttl);
  take(result.stale_if_error, options.stale_if_error);
  take(result.jitter, options.jitter);
  take(result.lock_ttl, options.lock_ttl);
  take(result.wait_timeout, options.wait_timeout);
  take(result.refresh_after, options.refresh_after);
  if (options.version) result.version = *options.version;
  result.default_tags = defaults.tags;
  result.tags = options.tags;
  result.force = options.force.value_or(defaults.force);
  result.skip_nil = options.skip_nil.value_or(defaults.skip_nil);
  result.unless_exist = options.unless_exist.value_or(defaults.unless_exist);
  result.raw = options.raw.value_or(defaults.raw);
  result.compress = options.compress.value_or(defaults.compress);

  if (result.raw) {
    // Ignoring them would leave a caller believing that a new version or `invalidate_tag` reaches the value.
    if (options.version || !options.tags.empty()) {
      throw std::invalid_argument("cachestore: a raw value cannot have a version or tags");
    }
    result.version.reset();
    result.default_tags = {};
  }
  return result;
}

}  // namespace

const Options& options_of() { return no_options.value; }
Options options_of(Duration expires_in) { return {.expires_in = expires_in}; }
Options options_of(Duration expires_in, Duration race_condition_ttl) {
  return {.expires_in = expires_in, .race_condition_ttl = race_condition_ttl};
}

Settings Settings::with(const Options& options) const {
  return &options == &no_options.value ? *this : overridden(*this, options);
}

}  // namespace cachestore::detail
