#include "cli/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

#include "cli/invocation.hpp"

namespace cachestore::cli {
namespace {

constexpr std::array stop_signals{SIGHUP, SIGINT, SIGTERM};

std::atomic<pid_t> child = 0;
std::atomic<int> caught = 0;

void pass_on(int number) {
  caught = number;
  if (const pid_t pid = child; pid != 0) kill(pid, number);
}

/// Handles the stop signals while it lives, except those that are ignored, as under nohup.
class SignalRelay {
 public:
  SignalRelay() { replace(SIG_DFL, pass_on); }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() { replace(pass_on, SIG_DFL); }

 private:
  static void replace(sighandler_t old_handler, sighandler_t new_handler) {
    for (const int number : stop_signals) {
      struct sigaction present{};
      sigaction(number, nullptr, &present);
      if (present.sa_handler == old_handler) std::signal(number, new_handler);
    }
  }
};

[[noreturn]] void throw_errno(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

/// Returns 0 or the number of an error.
int spawn(std::vector<std::string>& arguments, int output, pid_t& pid) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  const int error = posix_spawnp(&pid, pointers.front(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// After a signal the end of the output is not awaited, since the program's own children may hold the pipe open.
// Any thread may get the signal, hence the short polls.
void drain(int descriptor, const std::function<void(std::string_view)>& take_output) {
  std::array<char, 1 << 16> buffer{};
  while (caught == 0) {
    pollfd readable{descriptor, POLLIN, 0};
    if (poll(&readable, 1, 100) <= 0) continue;
    const ssize_t size = read(descriptor, buffer.data(), buffer.size());
    if (size < 0) throw_errno("cannot read the command's output");
    if (size == 0) return;
    take_output({buffer.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace

Ending run_program(std::vector<std::string> arguments, const std::function<void(std::string_view)>& take_output) {
  // Inherited as ignored, it would have the system discard the exit code.
  std::signal(SIGCHLD, SIG_DFL);
  const SignalRelay relay;
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  pid_t pid = 0;
  const int error = spawn(arguments, pipe[1], pid);
  close(pipe[1]);
  if (error != 0) {
    close(pipe[0]);
    warn(fmt::format("cannot run {}: {}", to_text(arguments.front()), std::generic_category().message(error)));
    return {.exit_code = error == ENOENT ? 127 : 126};
  }

  child = pid;
  if (caught != 0) kill(pid, caught);
  drain(pipe[0], take_output);
  close(pipe[0]);
  int status = 0;
  if (waitpid(pid, &status, 0) < 0) throw_errno("cannot wait for the command");
  child = 0;
  if (caught != 0) return {128 + caught, true};
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
}

}  // namespace cachestore::cli
