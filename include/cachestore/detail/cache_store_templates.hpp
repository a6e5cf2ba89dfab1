#pragma once

// CacheStore's templates only convert values; the policy is compiled.

#include <cachestore/cache_store.hpp>

namespace cachestore {
namespace detail {

template <class Results, class F>
auto runner_of(Results& results, F& block) {
  return [&results, &block](Positions, Fill& fill) {
    if constexpr (std::is_pointer_v<Returned<F>> && BorrowedText<Returned<F>>) {
      results.set(0, view_of(run_block(block, fill)));
    } else {
      results.set(0, run_block(block, fill));
    }
  };
}

template <Amount N>
constexpr std::uint64_t magnitude_of(N amount) {
  return amount > 0 ? static_cast<std::uint64_t>(amount) : 0 - static_cast<std::uint64_t>(amount);
}

}  // namespace detail

template <class Results, class F, class... Given>
typename Results::Slot CacheStore::fetch_slot(Key key, F& block, Due* due, const Given&... given) {
  typename Results::Slot slot;
  Results results(&slot, due);
  if (!fetch_resident(key.view(), results, given...)) {
    fetch_one(key.view(), detail::options_of(given...),
              {results, detail::runner_of(results, block), detail::encoder_of(&slot)});
  }
  return slot;
}

template <class F, std::same_as<Duration>... Lengths>
  requires(!std::same_as<BlockResult<F>, std::string>)
BlockResult<F> CacheStore::fetch_copy(Key key, F& block, Lengths... lengths) {
  return *fetch_slot<detail::Copies<BlockResult<F>>>(key, block, nullptr, lengths...);
}

template <class F, std::same_as<Duration>... Lengths>
  requires std::same_as<BlockResult<F>, std::string>
BlockResult<F> CacheStore::fetch_copy(Key key, F& block, Lengths... lengths) {
  bool found = false;
  std::string text = detail::allows_hit(lengths...) ? read_resident_text(key.view(), found) : std::string();
  if (!found) text = *fetch_slot<detail::Copies<std::string>>(key, block, nullptr, lengths...);
  return text;
}

template <Block F>
BlockResult<F> CacheStore::fetch(Key key, F&& block) {
  return fetch_copy(key, block);
}

template <Block F>
BlockResult<F> CacheStore::fetch(Key key, const Options& options, F&& block) {
  return *fetch_slot<detail::Copies<BlockResult<F>>>(key, block, nullptr, options);
}

template <Block F>
BlockResult<F> CacheStore::fetch(Key key, Duration expires_in, F&& block) {
  return fetch_copy(key, block, expires_in);
}

template <Block F>
BlockResult<F> CacheStore::fetch(Key key, Duration expires_in, Duration race_condition_ttl, F&& block) {
  return fetch_copy(key, block, expires_in, race_condition_ttl);
}

template <Block F>
BlockResult<F> CacheStore::fetch(Key key, const Options& options, F&& block, Due& due) {
  return *fetch_slot<detail::Copies<BlockResult<F>>>(key, block, &due, options);
}

template <Block F>
std::shared_ptr<const BlockResult<F>> CacheStore::fetch_shared(Key key, F&& block) {
  return fetch_slot<detail::Shares<BlockResult<F>>>(key, block, nullptr);
}

template <Block F>
std::shared_ptr<const BlockResult<F>> CacheStore::fetch_shared(Key key, const Options& options, F&& block) {
  return fetch_slot<detail::Shares<BlockResult<F>>>(key, block, nullptr, options);
}

template <Block F>
std::shared_ptr<const BlockResult<F>> CacheStore::fetch_shared(Key key, Duration expires_in, F&& block) {
  return fetch_slot<detail::Shares<BlockResult<F>>>(key, block, nullptr, expires_in);
}

template <Block F>
std::shared_ptr<const BlockResult<F>> CacheStore::fetch_shared(Key key, Duration expires_in,
                                                               Duration race_condition_ttl, F&& block) {
  return fetch_slot<detail::Shares<BlockResult<F>>>(key, block, nullptr, expires_in, race_condition_ttl);
}

template <class F>
std::vector<BatchResult<F>> CacheStore::fetch_batch(const Keys& keys, const Options& options, F& block, Due* due) {
  std::vector<std::optional<BatchResult<F>>> slots(keys.view().size());
  detail::Copies<BatchResult<F>> results(slots.data(), due);
  const auto run = [&](detail::Positions positions, Fill& fill) {
    std::vector<std::string> missing;
    missing.reserve(positions.size());
    for (const std::size_t position : positions) missing.push_back(keys.view()[position]);
    detail::scatter(detail::run_block(block, fill, missing), missing, positions, results);
  };
  return detail::gather(slots, fetch_many(keys, options, {results, run, detail::encoder_of(slots.data())}));
}

template <BatchBlock F>
std::vector<BatchResult<F>> CacheStore::fetch_multi(const Keys& keys, F&& block) {
  return fetch_batch(keys, {}, block, nullptr);
}

template <BatchBlock F>
std::vector<BatchResult<F>> CacheStore::fetch_multi(const Keys& keys, const Options& options, F&& block) {
  return fetch_batch(keys, options, block, nullptr);
}

template <BatchBlock F>
std::vector<BatchResult<F>> CacheStore::fetch_multi(const Keys& keys, const Options& options, F&& block, Due& due) {
  return fetch_batch(keys, options, block, &due);
}

template <Block F>
bool CacheStore::refresh(Key key, const Options& options, F&& block) {
  std::optional<BlockResult<F>> slot;
  detail::Copies<BlockResult<F>> results(&slot);
  return refresh_one(key.view(), options, {results, detail::runner_of(results, block), detail::encoder_of(&slot)});
}

template <Cacheable T>
std::optional<T> CacheStore::read(Key key) {
  std::optional<T> slot;
  detail::Copies<T> results(&slot);
  if (!read_resident(key.view(), results)) read_one(key.view(), detail::options_of(), results);
  return slot;
}

template <Cacheable T>
std::optional<T> CacheStore::read(Key key, const Options& options) {
  std::optional<T> slot;
  detail::Copies<T> results(&slot);
  if (!read_resident(key.view(), results, options)) read_one(key.view(), options, results);
  return slot;
}

template <Cacheable T>
std::vector<std::optional<T>> CacheStore::read_multi(const Keys& keys, const Options& options) {
  std::vector<std::optional<T>> slots(keys.view().size());
  detail::Copies<T> results(slots.data());
  read_many(keys, options, results);
  return slots;
}

template <Writable T>
Outcome CacheStore::write(Key key, const T& value, const Options& options) {
  const T* const slot = std::addressof(value);
  return write_one(key.view(), options, detail::encoder_of(&slot));
}

template <Writable T>
Outcome CacheStore::write(Key key, const T& value, Duration expires_in) {
  return write(key, value, detail::options_of(expires_in));
}

template <Cacheable T>
std::vector<Outcome> CacheStore::write_multi(
    std::initializer_list<std::pair<std::string, std::type_identity_t<T>>> pairs, const Options& options) {
  return write_multi<void, decltype(pairs)>(pairs, options);
}

template <class, PairRange R>
std::vector<Outcome> CacheStore::write_multi(const R& pairs, const Options& options) {
  std::vector<std::string_view> keys;
  std::vector<decltype(std::addressof(std::begin(pairs)->second))> slots;
  for (const auto& pair : pairs) {
    keys.push_back(Key(pair.first).view());
    slots.push_back(std::addressof(pair.second));
  }
  return write_many(keys, options, detail::encoder_of(slots.data()));
}

template <Writable T, std::invocable Save>
Outcome CacheStore::write_through(Key key, const T& value, const Options& options, Save&& save) {
  const T* const slot = std::addressof(value);
  return write_one_through(key.view(), options, [&save] { save(); }, detail::encoder_of(&slot));
}

template <Cacheable T, std::invocable<T> Change>
Outcome CacheStore::update(Key key, Change&& change) {
  return update<T>(key, {}, change);
}

template <Cacheable T, std::invocable<T> Change>
Outcome CacheStore::update(Key key, const Options& options, Change&& change) {
  std::optional<T> slot;
  detail::Copies<T> results(&slot);
  const auto run = [&](detail::Positions, Fill&) {
    T changed = change(std::move(*slot));
    slot.emplace(std::move(changed));
  };
  return update_one(key.view(), options, {results, run, detail::encoder_of(&slot)});
}

template <Amount N>
std::optional<std::int64_t> CacheStore::increment(Key key, N by, const Options& options) {
  return add(key.view(), !(by > 0), detail::magnitude_of(by), options);
}

template <Amount N>
std::optional<std::int64_t> CacheStore::decrement(Key key, N by, const Options& options) {
  return add(key.view(), by > 0, detail::magnitude_of(by), options);
}

}  // namespace cachestore
