#include <cmath>
#include <limits>

#include "fixture.hpp"

namespace {

/// Its codec drops `scratch`, and refuses the name "bad".
struct Note {
  std::string name;
  int scratch = 0;
};

/// Copies share their text.
struct Handle {
  std::shared_ptr<std::string> text;
};

enum class Colour : std::uint8_t { red, green };

}  // namespace

template <>
struct cachestore::Codec<Note> {
  static std::string encode(const Note& note) {
    if (note.name == "bad") throw std::runtime_error("unspeakable name");
    return note.name;
  }
  static std::optional<Note> decode(std::string_view bytes) {
    if (bytes == "unreadable") throw std::runtime_error("cannot read it");
    return Note{std::string(bytes)};
  }
};

template <>
struct cachestore::Codec<Handle> {
  static constexpr bool decode_each_time = true;
  static std::string encode(const Handle& handle) { return *handle.text; }
  static std::optional<Handle> decode(std::string_view bytes) { return Handle{std::make_shared<std::string>(bytes)}; }
};

namespace cachestore::contract {
namespace {

/// Each store reads twice, since a second hit may come from a decoded copy.
template <class T>
bool comes_back(Fixture& t, const std::string& key, const T& value) {
  const auto hits = [&](CacheStore& store) { return store.fetch(key, []() -> T { throw SourceDown(); }) == value; };
  return t.a.write(key, value) && hits(t.a) && hits(t.a) && hits(t.b) && hits(t.b);
}

}  // namespace

TEST_CASE("empty and false values are hits", "[values]") {
  Fixture t;
  CHECK(comes_back(t, "text", std::string()));
  CHECK(comes_back(t, "flag", false));
  CHECK(comes_back(t, "zero", 0));
  CHECK(comes_back(t, "nil", std::optional<int>()));
  CHECK(comes_back(t, "list", Texts()));
  CHECK(comes_back(t, "fields", Fields()));
}

TEST_CASE("built-in types come back exactly", "[values]") {
  Fixture t;
  CHECK(comes_back(t, "bytes", noise(3000) + "\r\nEND\r\n"));
  CHECK(comes_back(t, "most", std::numeric_limits<std::uint64_t>::max()));
  CHECK(comes_back(t, "real", 0.1 + 0.2));
  CHECK(comes_back(t, "enum", Colour::green));
  CHECK(comes_back(t, "fields", Fields{{"", "a"}, {noise(9), ""}}));
  CHECK(comes_back(t, "list", Texts{"", noise(9), ""}));
  t.a.write("nan", std::nan(""));
  CHECK(std::isnan(t.b.read<double>("nan").value()));
}

TEST_CASE("an optional is stored as its value, and an integer reads as any type that it fits", "[values]") {
  Fixture t;
  t.a.write("some", std::optional(200));
  CHECK(t.b.read<int>("some") == 200);
  CHECK(t.b.read<std::uint8_t>("some") == 200);
  t.a.write("plain", std::uint64_t{7});
  CHECK(t.b.read<std::optional<int>>("plain").value() == 7);
  t.a.write("none", std::optional<int>());
  CHECK_FALSE(t.b.read<int>("none"));
}

TEST_CASE("an entry of another kind is a reported miss, which fetch replaces", "[values]") {
  Fixture t;
  SECTION("text") { t.a.write("k", "5"); }
  SECTION("too large") { t.a.write("k", 300); }
  SECTION("negative") { t.a.write("k", -1); }
  SECTION("a fraction") { t.a.write("k", 19.99); }
  SECTION("a flag") { t.a.write("k", true); }
  SECTION("a list") { t.a.write("k", Texts{"5"}); }
  CHECK_FALSE(t.a.read<std::uint8_t>("k"));
  const auto events = t.events(Event::Kind::bad_entry);
  REQUIRE(events.size() == 1);
  CHECK(events[0].key == "k");
  CHECK(t.a.exists("k"));
  CHECK(t.a.fetch("k", [] { return std::uint8_t{9}; }) == 9);
  CHECK(t.b.read<std::uint8_t>("k") == 9);
}

TEST_CASE("other types come back through their codec, from memory too", "[values]") {
  Fixture t;
  const auto load = [] { return Note{"n", 5}; };
  t.a.fetch("k", load);
  CHECK(t.a.fetch("k", load).scratch == 0);
  CHECK(t.a.fetch_shared("k", load)->scratch == 0);
  CHECK(t.b.read<Note>("k").value().name == "n");

  t.a.write("k", Note{"unreadable"});
  CHECK_FALSE(t.a.read<Note>("k"));
  CHECK(t.events(Event::Kind::bad_entry).size() == 1);
  CHECK(t.a.fetch("k", load).name == "n");
}

TEST_CASE("changing an object after a write or a read leaves the entry alone", "[values]") {
  Fixture t;
  Texts list{"v"};
  t.a.write("list", list);
  list[0] = "changed";
  t.a.read<Texts>("list").value()[0] = "changed";
  CHECK(t.a.read<Texts>("list") == Texts{"v"});

  const Handle handle{std::make_shared<std::string>("v")};
  t.a.write("handle", handle);
  *handle.text = "changed";
  for (int i = 0; i < 2; ++i) *t.a.read<Handle>("handle").value().text = "changed";
  CHECK(*t.a.read<Handle>("handle").value().text == "v");
}

TEST_CASE("a value that cannot be encoded is returned, reported and not cached", "[values]") {
  Fixture t;
  CHECK(t.a.fetch("k", [] { return Note{"bad"}; }).name == "bad");
  CHECK_FALSE(t.b.inspect("k"));
  const auto events = t.events(Event::Kind::not_stored);
  REQUIRE(events.size() == 1);
  CHECK(events[0].message.find("unspeakable name") != std::string::npos);

  t.a.write("k", Note{"old"});
  CHECK(t.a.write("k", Note{"bad"}).failed());
  CHECK_FALSE(t.a.exists("k"));
  CHECK_FALSE(t.b.exists("k"));

  t.a.fetch_multi({"x", "y"}, [](const Texts&) { return std::vector<Note>{{"bad"}, {"good"}}; });
  CHECK_FALSE(t.b.inspect("x"));
  CHECK(t.b.exists("y"));
}

TEST_CASE("large values come back, compressed or not", "[values]") {
  BothWays t;
  const Options options{.compress = GENERATE(false, true)};
  for (const std::string& value :
       {std::string(1023, 'x'), std::string(1024, 'x'), std::string(300'000, 'x'), noise(300'000)}) {
    const std::string name = key(value.size(), value.front() == 'x');
    CHECK(t.write(t.a, name, value, options));
    CHECK((t.read(t.b, name) == value));
    if (t.can.shared && !*options.compress) CHECK(rig().peek(t.server_key(name)).value().size() > value.size());
  }
}

TEST_CASE("a value past the backend's limit fails clearly, and takes the older one with it", "[values]") {
  BothWays t;
  if (t.can.max_value_size > std::size_t{4} << 20) return;
  const std::string huge(t.can.max_value_size + 1, 'x');
  t.write(t.a, "k", "old");
  CHECK(t.write(t.a, "k", huge, {.compress = false}).failed());
  CHECK(t.both_read("k", std::nullopt));
  CHECK((t.fetch(t.a, "k", {.compress = false}, gives(huge)) == huge));
  CHECK_FALSE(t.b.inspect("k"));
  // A limit that only the server knows is reported as its refusal.
  CHECK(t.events(Event::Kind::not_stored).size() + t.events(Event::Kind::server_error).size() == 2);
}

TEST_CASE("foreign and damaged bytes are a reported miss, which fetch replaces", "[values]") {
  BothWays t;
  if (!t.can.shared) return;
  t.a.write("model", "value", {.version = "1", .tags = {"t"}});
  const std::string entry = rig().peek(t.server_key("model")).value();
  Texts plants{"garbage", noise(200), std::string(100, '\xFF'), std::string(100, '\0'), entry + 'x'};
  for (std::size_t size = 0; size < entry.size(); ++size) {
    plants.push_back(entry.substr(0, size));
    ++plants.emplace_back(entry)[size];  // One of these claims a newer format.
  }
  for (std::size_t i = 0; i < plants.size(); ++i) {
    CAPTURE(i, entry.size());
    const std::string name = key("k", i);
    rig().plant(t.server_key(name), plants[i]);
    const std::size_t reported = t.events(Event::Kind::bad_entry).size();
    CHECK_FALSE(t.read(t.a, name));
    CHECK(t.events(Event::Kind::bad_entry).size() > reported);
    CHECK(t.fetch(t.a, name, {}, gives("new")) == "new");
    CHECK(t.read(t.b, name) == "new");
  }
}

TEST_CASE("every call copes with foreign bytes", "[values]") {
  Fixture t;
  if (!t.can.shared) return;
  rig().plant(t.server_key("k"), "garbage");
  CHECK_FALSE(t.a.exists("k"));
  CHECK_FALSE(t.a.inspect("k"));
  CHECK_THROWS_AS(t.a.increment("k"), CounterError);
  CHECK(rig().peek(t.server_key("k")) == "garbage");
  CHECK(no_effect(t.a.touch("k", 1h)));
  CHECK(no_effect(t.a.update<int>("k", std::negate())));
  CHECK(t.a.write("k", "v", {.unless_exist = true}));
  CHECK(t.both_read("k", "v"));
}

}  // namespace cachestore::contract
