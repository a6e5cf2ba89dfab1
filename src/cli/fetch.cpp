#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/program.hpp"
#include "cli/progress.hpp"

namespace cachestore::cli {
namespace {

using namespace std::chrono_literals;

class ProgramFailed : public std::runtime_error {
 public:
  explicit ProgramFailed(int exit_code) : std::runtime_error(fmt::format("the command ended with {}", exit_code)) {}
};

/// Holds a program's output until it is too large to cache, and from then on passes it through.
struct Output {
  bool may_pass_through;
  std::string held{};
  bool passed_through = false;

  void take(std::string_view bytes) {
    held += bytes;
    if (!passed_through && held.size() <= max_value_size) return;
    const std::string cause = fmt::format("the output is over {} MB, and is not cached", max_value_size >> 20);
    if (!may_pass_through) throw std::length_error(cause);
    if (!std::exchange(passed_through, true)) warn(cause);
    print(std::exchange(held, {}));
  }
};

}  // namespace

int fetch(const Invocation& call) {
  if (call.program.empty()) throw std::invalid_argument("fetch needs a command after --, as in: fetch today -- date");
  // Commands are slower than most blocks, and one that outlasts its lease is run a second time.
  const auto store =
      call.open_store({.defaults = {.lock_ttl = 1min, .wait_timeout = 10min}, .on_event = [](const Event& event) {
                         if (event.kind != Event::Kind::server_down && event.kind != Event::Kind::server_up)
                           warn(event.message);
                       }});

  // Only on a terminal: cron mails whatever a job prints.
  std::optional<Progress> waiting;
  if (isatty(STDERR_FILENO) != 0) waiting.emplace([] { return "waiting for another caller's run"; });

  Output output{.may_pass_through = !call.json};
  std::optional<Ending> ending;
  std::string value;
  int exit_code = exit_done;
  try {
    value = store->fetch(call.key, call.options, [&](Fill& fill) {
      waiting.reset();
      ending = run_program(call.program, [&](std::string_view bytes) { output.take(bytes); });
      // A throw lets `stale_if_error` answer, which suits neither of these.
      if (ending->interrupted || output.passed_through) {
        exit_code = ending->exit_code;
        fill.skip();
      } else if (ending->exit_code != 0) {
        throw ProgramFailed(ending->exit_code);
      }
      return std::move(output.held);
    });
  } catch (const ProgramFailed&) {
    exit_code = ending->exit_code;
    value = std::move(output.held);
  }
  waiting.reset();
  call.answer_with_value({{"key", call.key},
                          {"ran", ending.has_value()},
                          {"stale", store->stats().stale_hits != 0},
                          {"exit_code", exit_code}},
                         value);
  return exit_code;
}

}  // namespace cachestore::cli
