#include <set>

#include "memcached/envelope.hpp"
#include "memcached/expiry.hpp"
#include "memcached/key.hpp"
#include "support/catch.hpp"

namespace cachestore::detail::memcached {

using namespace std::literals;

TEST_CASE("printable keys stay as they are, and other bytes are escaped") {
  CHECK(wire_key("shop:user:42") == "shop:user:42");
  CHECK(wire_key("a b\r\n\0%\xFF"sv) == "a%20b%0D%0A%00%25%FF");
  CHECK(wire_key(std::string(250, 'k')) == std::string(250, 'k'));
  CHECK(is_plain(std::string(250, 'k')));
  CHECK_FALSE(is_plain(std::string(251, 'k')));
  CHECK_FALSE(is_plain("100%"));
}

TEST_CASE("a long key ends in its SHA-256") {
  CHECK(wire_key(std::string(1'000'000, 'a')) ==
        std::string(184, 'a') + "%%cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_CASE("keys that look like each other's wire form stay apart") {
  std::set<std::string> sent{std::string(unused_key)};
  for (const std::string& key : {" "s, "%"s, std::string(100, ' '), std::string(300, 'k'), std::string(301, 'k')}) {
    CHECK(sent.insert(wire_key(key)).second);
    CHECK(sent.insert(wire_key(wire_key(key))).second);
  }
  for (const std::string& key : sent) CHECK(key.size() <= 250);
}

TEST_CASE("the envelope keeps its bytes") {
  const Item item = seal("value", {{.token = 0x0807060504030201}, {.token = 0x1817161514131211}}, 0x24232221);
  CHECK(item.flags == 0xCA010002);
  CHECK(item.bytes == "\x01\x02\x03\x04\x05\x06\x07\x08\x11\x12\x13\x14\x15\x16\x17\x18\x21\x22\x23\x24value");
  CHECK(Envelope(item).value_size() == 5);
  CHECK(Envelope(item).write_id() == 0x24232221);
  CHECK(record_wire_keys("a:b:key") == std::vector{"a:n%FF"s, "a:b:n%FF"s});
  CHECK(parse_record({.cas = 7, .bytes = "cleared 0123456789abcdef"}) == Record{0x4AF863FA37E54B1D, 7});
}

TEST_CASE("an item too short for the envelope that its flags claim is all value") {
  const Item item{.cas = 1, .flags = 0xCA01FFFF, .bytes = "only a few bytes"};
  CHECK(Envelope(item).value_size() == item.bytes.size());
  CHECK(Envelope(item).token_count() == 0);
}

TEST_CASE("the server keeps an item for at least its ttl") {
  constexpr std::time_t now = 1'800'000'000;
  CHECK(expiry_for(1ms, now) == 3);
  CHECK(expiry_for(std::chrono::days(30) - 2s, now) == 2'592'000);
  CHECK(expiry_for(std::chrono::days(30), now) == now + 2'592'002);
  CHECK(expiry_for(std::chrono::years(20), now) == 0);
  CHECK(expiry_for(never, now) == 0);
}

}  // namespace cachestore::detail::memcached
