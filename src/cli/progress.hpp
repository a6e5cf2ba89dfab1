#pragma once

#include <functional>
#include <string>
#include <thread>

namespace cachestore::cli {

/// While it lives, prints `status()` to standard error every two seconds, so quick work prints nothing.
class Progress {
 public:
  explicit Progress(std::function<std::string()> status);

 private:
  std::jthread thread_;
};

}  // namespace cachestore::cli
