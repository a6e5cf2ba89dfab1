// The commands that are one call on the store.

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <mutex>
#include <system_error>

#include <cachestore/json.hpp>

#include "cli/commands.hpp"
#include "cli/progress.hpp"

namespace cachestore::cli {
namespace {

/// A store whose reads tell a miss from trouble, which the library reports only as an event.
class Reader {
 public:
  explicit Reader(const Invocation& call)
      : store_(call.open_store({.on_event = [this](const Event& event) { hear(event); }})) {}

  CacheStore* operator->() const { return store_.get(); }

  /// Call it after a miss. Throws for a server's trouble or a refused key, and returns why an entry that is there was
  /// not read.
  std::optional<std::string> explain_miss() {
    const std::scoped_lock lock(mutex_);
    if (trouble_) throw std::runtime_error(*trouble_);
    return std::exchange(bad_entry_, std::nullopt);
  }

 private:
  void hear(const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (event.kind == Event::Kind::bad_entry) bad_entry_ = event.message;
    using enum Event::Kind;
    if (event.kind == server_error || event.kind == server_down || event.kind == not_stored) trouble_ = event.message;
  }

  std::mutex mutex_;
  std::optional<std::string> trouble_;
  std::optional<std::string> bad_entry_;
  std::unique_ptr<CacheStore> store_;
};

template <class T>
std::optional<Json> as_json(const std::optional<T>& value) {
  return value ? std::optional<Json>(std::in_place, *value) : std::nullopt;
}

template <class T>
std::optional<Json> read_as(Reader& reader, const Invocation& call) {
  return as_json(reader->read<T>(call.key, call.options));
}

std::optional<Json> read_as_nil(Reader& reader, const Invocation& call) {
  return reader->read<std::optional<bool>>(call.key, call.options) ? std::optional<Json>(std::in_place) : std::nullopt;
}

int report_miss(const Invocation& call) {
  call.answer({{"key", call.key}, {"hit", false}}, "");
  return exit_miss;
}

int report(const Invocation& call, const Outcome& outcome, Json document, const char* effect) {
  if (outcome.failed()) throw std::runtime_error(outcome.error());
  document[effect] = static_cast<bool>(outcome);
  call.answer(document, "");
  return outcome ? exit_done : exit_miss;
}

std::string read_input() {
  std::string input;
  std::array<char, 1 << 16> buffer{};
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), stdin)) {
    input.append(buffer.data(), size);
    if (input.size() > max_value_size)
      throw std::length_error(fmt::format("a value is at most {} MB", max_value_size >> 20));
  }
  if (std::ferror(stdin) != 0) throw std::system_error(errno, std::generic_category(), "cannot read standard input");
  return input;
}

Outcome with_progress(CacheStore& store, const std::function<Outcome()>& sweep) {
  const Progress progress([&] { return fmt::format("{} keys erased so far", store.stats().swept); });
  return sweep();
}

}  // namespace

int read_entry(const Invocation& call) {
  Reader reader(call);
  if (const auto text = reader->read(call.key, call.options)) {
    call.answer_with_value({{"key", call.key}, {"hit", true}}, *text);
    return exit_done;
  }
  // An application may have stored any type, and a read as the wrong one is a reported miss.
  for (const auto read :
       {read_as<nlohmann::json>, read_as<std::int64_t>, read_as<std::uint64_t>, read_as<double>, read_as<bool>,
        read_as_nil, read_as<Fields>, read_as<std::vector<std::string>>, read_as<std::vector<std::int64_t>>,
        read_as<std::vector<double>>, read_as<std::vector<nlohmann::json>>}) {
    if (!reader.explain_miss()) return report_miss(call);
    if (const auto value = read(reader, call)) {
      call.answer({{"key", call.key}, {"hit", true}, {"value", *value}}, to_text(*value) + '\n');
      return exit_done;
    }
  }
  if (!reader.explain_miss()) return report_miss(call);
  throw std::runtime_error(
      "the key holds a type that only its application can decode, or another client's bytes, which --raw prints");
}

int inspect_entry(const Invocation& call) {
  Reader reader(call);
  const std::optional<EntryInfo> info = reader->inspect(call.key, call.options);
  if (!info) {
    if (const auto cause = reader.explain_miss()) warn(*cause);
    return report_miss(call);
  }
  const bool expires = info->time_left < never;
  const Json version = info->version ? Json(*info->version) : Json();
  call.answer(
      {{"key", call.key},
       {"hit", true},
       {"time_left_ms", expires ? Json(info->time_left.count()) : Json()},
       {"size", info->size},
       {"version", version},
       {"tags", info->tags},
       {"loading", info->loading}},
      fmt::format(
          "expires  {}\nsize     {} bytes\nversion  {}\ntags     {}\nloading  {}\n",
          expires ? fmt::format("in {:.3f} s", std::chrono::duration<double>(info->time_left).count()) : "never",
          info->size, info->version ? to_text(version) : "none", to_text(info->tags), info->loading ? "yes" : "no"));
  return exit_done;
}

int write_entry(const Invocation& call) {
  const auto store = call.open_store();
  return report(call, store->write(call.key, call.value ? *call.value : read_input(), call.options),
                {{"key", call.key}}, "written");
}

int erase_entry(const Invocation& call) {
  const auto store = call.open_store();
  if (!call.matching) return report(call, store->erase(call.key, call.options), {{"key", call.key}}, "erased");
  const Outcome outcome = with_progress(*store, [&] { return store->erase_matched(call.key); });
  return report(call, outcome, {{"glob", call.key}, {"keys", store->stats().swept}}, "erased");
}

int invalidate_tag(const Invocation& call) {
  const Outcome outcome = call.open_store()->invalidate_tag(call.key);
  // A tag that nothing carries is as invalid as asked.
  return report(call, outcome.failed() ? outcome : Outcome(true), {{"tag", call.key}}, "invalidated");
}

int clear(const Invocation& call) {
  const auto store = call.open_store();
  const Outcome outcome = with_progress(*store, [&] { return store->clear(); });
  return report(call, outcome.failed() ? outcome : Outcome(true), Json::object(), "cleared");
}

}  // namespace cachestore::cli
