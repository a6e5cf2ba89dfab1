#include "cli/progress.hpp"

#include <condition_variable>
#include <mutex>

#include "cli/invocation.hpp"

namespace cachestore::cli {

Progress::Progress(std::function<std::string()> status)
    : thread_([status = std::move(status)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any stopped;
        std::unique_lock lock(mutex);
        while (!stopped.wait_for(lock, stop, std::chrono::seconds(2), [&] { return stop.stop_requested(); })) {
          warn(status());
        }
      }) {}

}  // namespace cachestore::cli
