#include "platform/reporter.hpp"

#include <cstdio>

namespace cachestore {

std::string_view to_string(Event::Kind kind) {
  switch (kind) {
    case Event::Kind::server_error: return "server_error";
    case Event::Kind::server_down: return "server_down";
    case Event::Kind::server_up: return "server_up";
    case Event::Kind::bad_entry: return "bad_entry";
    case Event::Kind::not_stored: return "not_stored";
    case Event::Kind::load_error: return "load_error";
    case Event::Kind::save_error: return "save_error";
    case Event::Kind::backlog: return "backlog";
    case Event::Kind::local_tier_off: return "local_tier_off";
    case Event::Kind::local_tier_on: return "local_tier_on";
  }
  return "unknown";
}

std::string_view to_string(Trace::Result result) {
  switch (result) {
    case Trace::Result::hit: return "hit";
    case Trace::Result::stale_hit: return "stale_hit";
    case Trace::Result::miss: return "miss";
    case Trace::Result::done: return "done";
    case Trace::Result::no_effect: return "no_effect";
    case Trace::Result::failed: return "failed";
    case Trace::Result::threw: return "threw";
  }
  return "unknown";
}

namespace detail {
namespace {

// A message may quote a server or an exception, and must stay one line whatever those hold.
void print_line(std::string message) {
  std::replace_if(message.begin(), message.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  (void)std::fputs(("cachestore: " + message + "\n").c_str(), stderr);
}

}  // namespace

void Reporter::report(const Event& event) noexcept {
  using enum Event::Kind;
  if (event.kind != server_up && event.kind != local_tier_on) errors_.fetch_add(1, std::memory_order_relaxed);
  if (listener_) {
    notify(listener_, event);
  } else if (event.kind == server_down || event.kind == server_up || event.kind == save_error) {
    print_line(event.message);
  }
}

}  // namespace detail
}  // namespace cachestore
