#include "store/settings.hpp"

#include <stdexcept>

namespace cachestore::detail {
namespace {

void take(Millis& setting, const std::optional<Duration>& option) {
  if (option) setting = option->millis();
}

}  // namespace

Settings Settings::with(const Options& options) const {
  if (const char* fault = fault_in(options)) throw std::invalid_argument(std::string("cachestore: ") + fault);

  Settings result = *this;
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
  result.default_tags = tags;
  result.tags = options.tags;
  result.force = options.force.value_or(force);
  result.skip_nil = options.skip_nil.value_or(skip_nil);
  result.unless_exist = options.unless_exist.value_or(unless_exist);
  result.raw = options.raw.value_or(raw);
  result.compress = options.compress.value_or(compress);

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

}  // namespace cachestore::detail
