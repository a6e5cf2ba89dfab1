#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/socket.hpp"

namespace cachestore::test {

using Arguments = std::vector<std::string>;

/// Long enough for a loaded machine under a sanitizer. Only a failing test waits this long.
inline constexpr std::chrono::seconds patience{30};

/// Polls until `condition` holds. False when it did not within `limit`.
bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit = patience);

/// A program and how to start it. No shell is involved.
struct Command {
  Arguments arguments{};    ///< The first is looked for in PATH.
  Arguments environment{};  ///< `NAME=value` is set and `NAME` is unset; the rest is inherited.
  std::string input{};
  std::filesystem::path directory{};
};

struct Finished {
  int exit_code{};  ///< 128 plus the signal's number when a signal ended it.
  std::string out{};
  std::string err{};
};

/// A child process, with its output captured. It and its own children are killed when this is destroyed, and when
/// the test ends in any way, a crash included.
class Process {
 public:
  /// Throws when the program cannot be started.
  explicit Process(const Command& command);
  /// Runs `body` in a forked child, which exits with its result, or with 1 if it throws. Catch2's assertions do not
  /// work there.
  explicit Process(const std::function<int()>& body);
  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  /// What it has printed so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

  /// Kills it if it has not ended within `limit`.
  Finished wait(std::chrono::milliseconds limit = std::chrono::minutes(2));
  void signal(int number);
  /// SIGKILL. Returns once it is dead.
  void kill();
  /// SIGSTOP. Returns once it has stopped.
  void pause();
  void resume();

 private:
  /// Returns true in the child.
  bool fork(const std::string& input);
  void collect(int wait_options);

  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  Descriptor out_;
  Descriptor err_;
  Descriptor lifeline_;
};

inline Finished run(const Command& command) { return Process(command).wait(); }
inline Finished run_forked(const std::function<int()>& body) { return Process(body).wait(); }

/// A new directory, removed with all that it holds.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string file(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace cachestore::test
