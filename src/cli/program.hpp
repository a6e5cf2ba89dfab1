#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cachestore::cli {

struct Ending {
  /// As a shell gives it: 126 when it cannot be run, 127 when it is not found, 128 plus the number of a signal.
  int exit_code{};
  /// This process was told to stop, so the output may be cut short whatever the program's own exit code.
  bool interrupted{};
};

/// Runs a program from PATH, without a shell, and hands over its standard output as it comes. Its input and error
/// streams are this process's. Signals that ask this process to stop go to the program, so that the caller can
/// still clean up.
Ending run_program(std::vector<std::string> arguments, const std::function<void(std::string_view)>& take_output);

}  // namespace cachestore::cli
