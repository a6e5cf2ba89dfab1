#include "cli/finding.hpp"

#include <fmt/format.h>

namespace cachestore::cli {

Finding judge_clock(const ClockReading& reading) {
  using namespace std::chrono_literals;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const Milliseconds half_trip = (reading.after - reading.before) / 2;
  const Milliseconds skew = reading.server - reading.before - half_trip;
  const Milliseconds doubt = half_trip + reading.resolution;
  const Milliseconds certain = std::chrono::abs(skew) - doubt;

  Finding finding{.check = "clock skew",
                  .detail = fmt::format("{:+.1f} ms from this host, give or take {:.1f}", skew.count(), doubt.count())};
  if (certain > 100ms) {
    finding.level = certain > 1s ? Finding::Level::problem : Finding::Level::warning;
    finding.cure = "run NTP on every host: expiry and leases are judged by the clocks of the applications' hosts";
  }
  return finding;
}

}  // namespace cachestore::cli
