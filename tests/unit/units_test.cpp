#include "config/units.hpp"

#include <map>

#include "support/catch.hpp"

namespace cachestore::detail {

using namespace std::chrono_literals;

TEST_CASE("durations are read as people write them", "[units]") {
  const std::map<std::string, Millis> cases{{"250ms", 250ms},
                                            {"10s", 10s},
                                            {"5m", 5min},
                                            {"1h", 1h},
                                            {"30d", 720h},
                                            {"90", 90s},
                                            {"0", 0s},
                                            {"1.1", 1100ms},
                                            {".5s", 500ms},
                                            {" 5 MIN ", 5min},
                                            {"1.5 hours", 90min},
                                            {"1h30m", 90min},
                                            {"1h 30m 5s", 5405s},
                                            {"2w", 336h},
                                            {"20000d", 480'000h},
                                            {"500us", 1ms},
                                            {"Never", never},
                                            {"99999999999999999999999d", never}};
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK(parse_duration(text).value().millis() == expected);
  }
}

TEST_CASE("what is no duration is refused", "[units]") {
  for (const char* text : {"", " ", "s", ".", "-5s", "5x", "5 months", "1h30", "1 2", "1.2.3s", "1,5s", "1e3", "inf",
                           "nan", "0x10", "5s!"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text).has_value());
  }
}

TEST_CASE("sizes are read as people write them", "[units]") {
  for (const char* text :
       {"64MB", "64mb", "64MiB", " 64 M ", "64Mi", "67108864", "67108864 bytes", "65536KB", "0.0625GB"}) {
    CAPTURE(text);
    CHECK(parse_size(text).value() == 64U << 20);
  }
  CHECK(parse_size("0").value() == 0);
  CHECK(parse_size("2TB").value() == std::size_t{2} << 40);
}

TEST_CASE("what is no size is refused", "[units]") {
  for (const char* text :
       {"", "MB", "-1", "1.5", "64XB", "64MB 1", "1,000", "1e6", "99999999999999999999", "9999999TB"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_size(text).has_value());
  }
}

}  // namespace cachestore::detail
