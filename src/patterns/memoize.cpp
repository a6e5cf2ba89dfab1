#include <cachestore/memoize.hpp>

namespace cachestore::detail {
namespace {

std::string tag_of(const std::string& name) { return key("memoize", name); }

std::string glob_literal(std::string_view text) {
  std::string glob;
  for (const char byte : text) glob.append({'\\', byte});
  return glob;
}

}  // namespace

MemoizedEntries::MemoizedEntries(CacheStore& store, Key name, Options options)
    : store_(&store), name_(name.view()), options_(std::move(options)) {
  if (name_.empty()) throw ConfigError("cachestore: memoize needs a name");
  // The store's default is not visible from here, and `clear` must know which way to work.
  options_.raw = options_.raw.value_or(false);
  if (!*options_.raw) options_.tags.push_back(tag_of(name_));
}

Outcome MemoizedEntries::clear() const {
  if (!*options_.raw) return store_->invalidate_tag(tag_of(name_));
  // Raw values carry no tags, so they are found by their keys.
  Outcome with_arguments = store_->erase_matched(glob_literal(key(name_)) + ":*");
  Outcome without = store_->erase(key(name_), options_);
  if (with_arguments.failed()) return with_arguments;
  return without.failed() ? std::move(without) : Outcome(true);
}

}  // namespace cachestore::detail
