#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cachestore/block.hpp>
#include <cachestore/codec.hpp>
#include <cachestore/detail/short_forms.hpp>
#include <cachestore/detail/transfer.hpp>
#include <cachestore/errors.hpp>
#include <cachestore/events.hpp>
#include <cachestore/export.hpp>
#include <cachestore/guards.hpp>
#include <cachestore/key.hpp>
#include <cachestore/options.hpp>
#include <cachestore/outcome.hpp>

namespace cachestore {

namespace detail {
struct Engine;
}

struct EntryInfo {
  Millis time_left{};  ///< Until it expires; `never` if it does not, or is raw and so cannot tell.
  std::size_t size{};  ///< Of the encoded value, before compression.
  std::optional<std::string> version{};
  std::vector<std::string> tags{};
  bool loading{};  ///< A caller holds the key's lease. If there is no fresh value, the other fields are empty.
};

/// A counter's step: any integer but `bool`.
template <class T>
concept Amount = std::integral<T> && !std::same_as<T, bool>;

/// The cache that an application holds. Threads share one, and it keeps working on both sides of a `fork`.
///
/// Misuse throws. A block's exception reaches its caller unchanged. A server's trouble never throws: reads miss,
/// `fetch` runs its block, changes return `failed()`, and an `Event` reports it.
class CACHESTORE_API CacheStore {
 public:
  CacheStore(const CacheStore&) = delete;
  CacheStore& operator=(const CacheStore&) = delete;
  /// No call may be running. Unconfirmed invalidations get one last bounded try.
  virtual ~CacheStore();

  /// "memory", "null", "memcached", "redis", or a custom backend's name.
  [[nodiscard]] virtual std::string_view backend_name() const = 0;

  /// The key's value, or else the block's, which is stored. One caller loads for all threads, processes and hosts.
  /// The block runs on the calling thread, under no lock, and is not kept.
  template <Block F>
  BlockResult<F> fetch(Key key, F&& block);
  template <Block F>
  BlockResult<F> fetch(Key key, const Options& options, F&& block);
  template <Block F>
  BlockResult<F> fetch(Key key, Duration expires_in, F&& block);
  template <Block F>
  BlockResult<F> fetch(Key key, Duration expires_in, Duration race_condition_ttl, F&& block);
  /// Also tells whether the value that it served is due for `refresh`.
  template <Block F>
  BlockResult<F> fetch(Key key, const Options& options, F&& block, Due& due);

  /// As `fetch`, without copying a value that is held in process.
  template <Block F>
  std::shared_ptr<const BlockResult<F>> fetch_shared(Key key, F&& block);
  template <Block F>
  std::shared_ptr<const BlockResult<F>> fetch_shared(Key key, const Options& options, F&& block);
  template <Block F>
  std::shared_ptr<const BlockResult<F>> fetch_shared(Key key, Duration expires_in, F&& block);
  template <Block F>
  std::shared_ptr<const BlockResult<F>> fetch_shared(Key key, Duration expires_in, Duration race_condition_ttl,
                                                     F&& block);

  /// As `fetch` for each key, in their order. The block is called once with the keys to load, and again only to take
  /// over from another caller that failed.
  template <BatchBlock F>
  std::vector<BatchResult<F>> fetch_multi(const Keys& keys, F&& block);
  template <BatchBlock F>
  std::vector<BatchResult<F>> fetch_multi(const Keys& keys, const Options& options, F&& block);
  template <BatchBlock F>
  std::vector<BatchResult<F>> fetch_multi(const Keys& keys, const Options& options, F&& block, Due& due);

  /// Reloads a value that is past its `refresh_after`, unless another caller is doing so. True when the block ran.
  template <Block F>
  bool refresh(Key key, const Options& options, F&& block);

  /// Misses on an expired entry, and leaves it there.
  template <Cacheable T = std::string>
  std::optional<T> read(Key key);
  template <Cacheable T = std::string>
  std::optional<T> read(Key key, const Options& options);
  template <Cacheable T = std::string>
  std::vector<std::optional<T>> read_multi(const Keys& keys, const Options& options = {});
  bool exists(Key key, const Options& options = {});
  /// Empty when the key has neither a fresh value nor a load under way.
  std::optional<EntryInfo> inspect(Key key, const Options& options = {});

  /// Stores value and expiry in one step. When it `failed()`, this store never serves the older value again.
  template <Writable T = std::string>
  Outcome write(Key key, const T& value, const Options& options = detail::options_of());
  template <Writable T = std::string>
  Outcome write(Key key, const T& value, Duration expires_in);
  template <Cacheable T = std::string>
  std::vector<Outcome> write_multi(std::initializer_list<std::pair<std::string, std::type_identity_t<T>>> pairs,
                                   const Options& options = {});
  template <class = void, PairRange R>
  std::vector<Outcome> write_multi(const R& pairs, const Options& options = {});

  /// Calls `save`, which puts the value in its source, and then stores the value. If another change to the key came
  /// meanwhile, or `save` throws, the key is erased instead: racing savers cannot leave the cache wrong.
  template <Writable T, std::invocable Save>
  Outcome write_through(Key key, const T& value, const Options& options, Save&& save);

  /// Atomically replaces a fresh value, keeping its expiry. `change` may run more than once. An absent key stays so.
  template <Cacheable T, std::invocable<T> Change>
  Outcome update(Key key, Change&& change);
  template <Cacheable T, std::invocable<T> Change>
  Outcome update(Key key, const Options& options, Change&& change);

  Outcome erase(Key key, const Options& options = {});
  std::vector<Outcome> erase_multi(const Keys& keys, const Options& options = {});
  /// Ends freshness now, and keeps the value for the stale windows.
  Outcome expire(Key key, const Options& options = {});
  /// Gives a fresh value a new lifetime.
  Outcome touch(Key key, Duration expires_in, const Options& options = {});

  /// Atomic and signed; absent counts as 0, and `expires_in` counts from creation. Empty when the server did not
  /// confirm. A value that is no counter, or overflow, throws `CounterError` and changes nothing.
  template <Amount N>
  std::optional<std::int64_t> increment(Key key, N by, const Options& options = {});
  std::optional<std::int64_t> increment(Key key, const Options& options = {}) { return increment(key, 1, options); }
  template <Amount N>
  std::optional<std::int64_t> decrement(Key key, N by, const Options& options = {});
  std::optional<std::int64_t> decrement(Key key, const Options& options = {}) { return decrement(key, 1, options); }
  std::optional<std::int64_t> read_counter(Key key, const Options& options = {});
  Outcome write_counter(Key key, std::int64_t count, const Options& options = {});

  /// Entries with the tag become misses everywhere, at a cost independent of their number.
  Outcome invalidate_tag(Key tag);
  /// Erases the keys that match `*`, `?`, `[a-z]` and `\` escapes. Memcached throws `Unsupported`.
  Outcome erase_matched(Key glob);
  /// Erases this namespace, and those inside it. Never flushes a server.
  Outcome clear();

  /// While the result lives, repeated reads on this thread reach the server once. It hides other stores' changes
  /// until it ends, and never this store's.
  LocalCache with_local_cache();
  /// The result erases the keys and invalidates the tags when its scope is left, also by an exception.
  [[nodiscard]] Invalidation invalidating(Strings keys, Strings tags = {});

  /// Whether every server answers.
  Outcome ping();
  [[nodiscard]] Stats stats() const;
  /// Counts an event and hands it to `on_event`, for code built on top of a store.
  void report(const Event& event);

 protected:
  explicit CacheStore(std::unique_ptr<detail::Engine> engine);
  [[nodiscard]] detail::Engine& engine() const { return *engine_; }

 private:
  friend class Invalidation;

  template <class Results, class F, class... Given>
  typename Results::Slot fetch_slot(Key key, F& block, Due* due, const Given&... given);
  template <class F, std::same_as<Duration>... Lengths>
    requires(!std::same_as<BlockResult<F>, std::string>)
  BlockResult<F> fetch_copy(Key key, F& block, Lengths... lengths);
  template <class F, std::same_as<Duration>... Lengths>
    requires std::same_as<BlockResult<F>, std::string>
  BlockResult<F> fetch_copy(Key key, F& block, Lengths... lengths);
  template <class F>
  std::vector<BatchResult<F>> fetch_batch(const Keys& keys, const Options& options, F& block, Due* due);

  // The compiled halves of the templates. A `resident` call answers only from what the process holds.
  bool read_resident(std::string_view key, detail::Receiver& receiver);
  bool read_resident(std::string_view key, detail::Receiver& receiver, const Options& options);
  /// The commonest hit, without a receiver in between. It sets `found`, or leaves the key to `read_resident`.
  std::string read_resident_text(std::string_view key, bool& found);
  bool fetch_resident(std::string_view key, detail::Receiver& receiver, const Options& options);
  template <std::same_as<Duration>... Lengths>
  bool fetch_resident(std::string_view key, detail::Receiver& receiver, Lengths... lengths) {
    return detail::allows_hit(lengths...) && read_resident(key, receiver);
  }
  void fetch_one(std::string_view key, const Options& options, const detail::Load& load);
  std::vector<detail::Repeat> fetch_many(const Keys& keys, const Options& options, const detail::Load& load);
  bool refresh_one(std::string_view key, const Options& options, const detail::Load& load);
  void read_one(std::string_view key, const Options& options, detail::Receiver& receiver);
  void read_many(const Keys& keys, const Options& options, detail::Receiver& receiver);
  Outcome write_one(std::string_view key, const Options& options, detail::Encoder encode);
  std::vector<Outcome> write_many(detail::KeyViews keys, const Options& options, detail::Encoder encode);
  Outcome write_one_through(std::string_view key, const Options& options, detail::FunctionRef<void()> save,
                            detail::Encoder encode);
  Outcome update_one(std::string_view key, const Options& options, const detail::Load& load);
  std::optional<std::int64_t> add(std::string_view key, bool negative, std::uint64_t magnitude, const Options& options);
  Outcome invalidate(const Strings& keys, const Strings& tags);

  std::unique_ptr<detail::Engine> engine_;
};

}  // namespace cachestore

#include <cachestore/detail/cache_store_templates.hpp>
