#include "fixture.hpp"

#include <algorithm>
#include <iterator>
#include <random>

namespace cachestore::contract {
namespace {

/// Also differs between runs, for a backend that outlives them.
std::string unique_name(const std::string& stem) {
  static const std::string run = std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  static std::atomic<int> count = 0;
  return stem + run + '-' + std::to_string(++count);
}

}  // namespace

std::string noise(std::size_t size) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same in every run.
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Fixture::Fixture(const Options& defaults)
    : name_space(unique_name("t")),
      first_(open(name_space, defaults)),
      second_(can.shared ? open(name_space, defaults) : nullptr),
      a(*first_),
      b(second_ ? *second_ : *first_) {
  if (!can.local_tier) return;
  // A tier is bypassed until it hears of changes, and a test would be over by then.
  for (CacheStore* store : {&a, &b}) {
    const std::string key = unique_name("warm");
    store->write(key, "up");
    REQUIRE(eventually([&] { return store->read(key) && store->stats().entries > 0; }));
    store->erase(key);
  }
}

std::unique_ptr<CacheStore> Fixture::open(const std::string& in_namespace, const Options& defaults) {
  const auto record = [this](const Event& event) {
    const std::lock_guard lock(mutex_);
    events_.push_back(event);
  };
  return rig().open(in_namespace, {.defaults = defaults, .clock = clock, .on_event = record});
}

bool Fixture::settles(const std::function<bool()>& shown) {
  if (shown()) return true;
  if (!can.local_tier) return false;
  if (can.local_ttl == 0ms) return eventually(shown);
  advance(can.local_ttl);
  return shown();
}

bool Fixture::both_read(const std::string& key, const std::optional<std::string>& value, const Options& options) {
  return settles([&] { return read(a, key, options) == value && read(b, key, options) == value; });
}

std::vector<Event> Fixture::events(Event::Kind kind) {
  const std::lock_guard lock(mutex_);
  std::vector<Event> chosen;
  std::ranges::copy_if(events_, std::back_inserter(chosen), [&](const Event& event) { return event.kind == kind; });
  return chosen;
}

std::string Fixture::fetch(CacheStore& store, const std::string& key, const Options& options,
                           const TextBlock& block) const {
  if (!batched_) return store.fetch(key, options, block);
  const std::string other = unique_name("other");
  store.write(other, other,
              {.expires_in = never, .version = options.version, .tags = options.tags, .raw = options.raw});
  const Texts values = store.fetch_multi({other, key}, options, [&](const Texts& missing, Fill& fill) {
    Texts loaded;
    for (const std::string& name : missing) loaded.push_back(name == key ? block(fill) : name);
    return loaded;
  });
  if (values.size() != 2 || values[0] != other) throw std::logic_error("the batch's other key got a wrong value");
  return values[1];
}

std::optional<std::string> Fixture::read(CacheStore& store, const std::string& key, const Options& options) const {
  return batched_ ? store.read_multi({unique_name("other"), key}, options).at(1) : store.read(key, options);
}

Outcome Fixture::write(CacheStore& store, const std::string& key, const std::string& value,
                       const Options& options) const {
  if (!batched_) return store.write(key, value, options);
  return store.write_multi({{unique_name("other"), "x"}, {key, value}}, options).at(1);
}

Outcome Fixture::erase(CacheStore& store, const std::string& key, const Options& options) const {
  return batched_ ? store.erase_multi({unique_name("other"), key}, options).at(1) : store.erase(key, options);
}

BothWays::BothWays(const Options& defaults) : Fixture(defaults) {
  batched_ = GENERATE(false, true);
  note_.emplace(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
                << (batched_ ? "with batched calls" : "with single calls"));
}

std::future<std::string> fetch_later(const Fixture& fixture, CacheStore& store, const std::string& key,
                                     const Options& options, const TextBlock& block) {
  return std::async(std::launch::async, [=, &fixture, &store] { return fixture.fetch(store, key, options, block); });
}

HeldLoad::HeldLoad(const Fixture& fixture, CacheStore& store, const std::string& key, const Options& options,
                   const TextBlock& block)
    : result_(fetch_later(fixture, store, key, options, [this, block](Fill& fill) {
        entered_.open();
        release_.wait();
        return block(fill);
      })) {
  entered_.wait();
}

std::string HeldLoad::finish() {
  release_.open();
  return result_.get();
}

}  // namespace cachestore::contract
