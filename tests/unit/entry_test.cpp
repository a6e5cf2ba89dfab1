// Format version 1, byte for byte. Servers hold these bytes across upgrades, so none of them may ever change.

#include "entry/entry.hpp"

#include <cachestore/cachestore.hpp>

#include "support/catch.hpp"
#include "support/open_backend.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

constexpr Instant now{1'700'000'000'000ms};
constexpr Lease lease{.holder = 0x1112131415161718, .until = now + 5s, .length = 5s, .token = 0x2122232425262728};
constexpr std::uint64_t tag_token = 0x3132333435363738;

// Worked out from docs/format.md, not with the code under test. The header, and then a line for each part.
constexpr std::string_view plain =
    "c54353 01 00 01 f6c3e66a 6052e6cf8b01 60ea00000000"
    " 68656c6c6f";
constexpr std::string_view every_part =
    "c54353 01 2f 01 9978da41 108fe5cf8b01 307500000000"
    " 1864e5cf8b01"
    " 0c66e5cf8b01"
    " 020000007632"
    " 110000000500000075736572733837363534333231"
    " 68656c6c6f"
    " 1817161514131211887be5cf8b018813000000002827262524232221";
constexpr std::string_view compressed =
    "c54353 01 10 01 af1b721d ffffffffffff 60ea00000000"
    " e8030000"
    " 1f610100ffffffd2506161616161";
constexpr std::string_view counter =
    "c54353 01 00 0c cd440bcf 6052e6cf8b01 000000000000"
    " feffffffffffffff";
constexpr std::string_view lease_alone =
    "c54353 01 20 00 ae0db54b 000000000000 000000000000"
    " 1817161514131211887be5cf8b018813000000002827262524232221";
constexpr std::string_view tag_record = "c54354 01 80561cd08b01 3837363534333231";

std::string bytes_of(std::string_view hex) {
  std::string digits(hex);
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

void check_both_ways(const Entry& entry, std::string_view hex) {
  const std::string golden = bytes_of(hex);
  CHECK(serialize(entry, Checksum::use) == golden);
  CHECK(serialize(parse_entry(golden, Checksum::use).value(), Checksum::use) == golden);
}

struct StoppedClock final : Clock {
  [[nodiscard]] std::chrono::system_clock::time_point now() const override { return detail::now; }
};

struct Shop {
  std::shared_ptr<Clock> clock = std::make_shared<StoppedClock>();
  std::shared_ptr<test::OpenBackend> server = std::make_shared<test::OpenBackend>(clock);
  BackendStore store{"server", server, {.name_space = "shop"}, {.clock = clock}};

  template <class T>
  void check_payload(const T& value, int kind, std::string_view hex) {
    CAPTURE(hex);
    REQUIRE(store.write("written", value));
    const std::string written = server->bytes_of("shop:written").value();
    CHECK(written[layout::kind_offset] == kind);
    CHECK(written.substr(layout::header_size) == bytes_of(hex));

    const std::string payload = bytes_of(hex);
    const Entry entry{.kind = static_cast<ValueKind>(kind), .fresh_until = forever, .payload = payload};
    server->plant("shop:planted", serialize(entry, Checksum::use));
    CHECK(store.read<T>("planted").value() == value);
  }
};

enum class Size : std::uint8_t { large = 7 };

}  // namespace

TEST_CASE_METHOD(Shop, "a plain entry keeps its bytes", "[format]") {
  check_both_ways({.kind = ValueKind::text, .fresh_until = now + 60s, .grace = 60s, .payload = "hello"}, plain);
  server->plant("shop:planted", bytes_of(plain));
  CHECK(store.read("planted") == "hello");
  CHECK(store.inspect("planted").value().time_left == 60s);
  store.write("written", "hello", 60s);
  CHECK(server->bytes_of("shop:written") == bytes_of(plain));
}

TEST_CASE_METHOD(Shop, "an entry's optional parts and its tag's record keep their bytes", "[format]") {
  std::string stamps;
  append_stamp(stamps, {"users", tag_token});
  check_both_ways({.kind = ValueKind::text,
                   .fresh_until = now + 10s,
                   .grace = 30s,
                   .extended_from = now - 1s,
                   .refresh_at = now - 500ms,
                   .version = "v2",
                   .stamps = stamps,
                   .payload = "hello",
                   .lease = lease},
                  every_part);
  CHECK(serialize(TagRecord{.token = tag_token, .kept_until = now + 1h}) == bytes_of(tag_record));
  CHECK(parse_tag_record(bytes_of(tag_record)).value().kept_until == now + 1h);

  server->plant("shop:k", bytes_of(every_part));
  CHECK_FALSE(store.read("k"));
  server->plant("shop:users:tag\xFF", bytes_of(tag_record));
  CHECK(store.read("k", {.version = "v2"}) == "hello");
  const EntryInfo info = store.inspect("k").value();
  CHECK(info.time_left == 10s);
  CHECK(info.version == "v2");
  CHECK(info.tags == std::vector<std::string>{"users"});
  CHECK(info.loading);
}

// Only read: another version of LZ4 may choose another encoding.
TEST_CASE_METHOD(Shop, "a compressed entry stays readable", "[format]") {
  const std::string golden = bytes_of(compressed);
  CHECK(serialize(parse_entry(golden, Checksum::use).value(), Checksum::use) == golden);
  server->plant("shop:k", golden);
  CHECK(store.read("k") == std::string(1000, 'a'));
  CHECK(store.inspect("k").value().time_left == never);
}

TEST_CASE_METHOD(Shop, "a counter keeps its bytes", "[format]") {
  check_both_ways({.kind = ValueKind::counter, .fresh_until = now + 60s, .payload = count_payload(-2)}, counter);
  server->plant("shop:planted", bytes_of(counter));
  CHECK(store.increment("planted", 5) == 3);
  store.decrement("written", 2, {.expires_in = 60s});
  CHECK(server->bytes_of("shop:written") == bytes_of(counter));
}

TEST_CASE_METHOD(Shop, "a lease alone keeps its bytes", "[format]") {
  check_both_ways({.lease = lease}, lease_alone);
  server->plant("shop:k", bytes_of(lease_alone));
  CHECK_FALSE(store.exists("k"));
  CHECK(store.inspect("k").value().loading);
  server->plant("shop:raw:lease\xFF", bytes_of(lease_alone));
  CHECK(store.inspect("raw", {.raw = true}).value().loading);
}

TEST_CASE_METHOD(Shop, "each built-in type keeps its kind and payload", "[format]") {
  check_payload(std::string("a\0b", 3), 1, "610062");
  check_payload(true, 2, "74727565");
  check_payload(false, 2, "66616c7365");
  check_payload(-42, 3, "2d3432");
  check_payload(Size::large, 3, "37");
  check_payload(19.99, 4, "31392e3939");
  check_payload(0.1F, 4, "302e31");
  check_payload(std::optional<int>(), 5, "");
  check_payload(std::optional<int>(1), 3, "31");
  check_payload(std::optional<std::optional<int>>(1), 6, "03 31");
  check_payload(std::vector<std::string>{"a", ""}, 7, "01 00 01000000 61 00000000");
  check_payload(std::vector<bool>{true}, 7, "02 00 04000000 74727565");
  check_payload(std::vector<std::uint8_t>{1, 255}, 7, "03 01 01 ff");
  check_payload(std::vector<std::int32_t>{-2}, 7, "03 14 feffffff");
  check_payload(std::vector<double>{1.0}, 7, "04 28 000000000000f03f");
  check_payload(std::vector<std::optional<int>>{std::nullopt, 1}, 7, "06 00 00000000 02000000 03 31");
  check_payload(Fields{{"a", "1"}, {"b", ""}}, 8, "01000000 61 01000000 31 01000000 62 00000000");
}

}  // namespace cachestore::detail
