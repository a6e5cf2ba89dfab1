#pragma once

#include <vector>

#include <cachestore/time.hpp>

namespace cachestore::detail::redis {

/// Lets a thread sleep on sockets and still be woken by another thread. It belongs to one process.
class Bell {
 public:
  /// Throws `std::system_error` when the process is out of descriptors.
  Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell();

  void ring() const;

  /// Returns once the bell has rung since the last wait, a socket is readable, or the time has come.
  void wait(Deadline until, const std::vector<int>& sockets = {}) const;

 private:
  int descriptor_;
};

}  // namespace cachestore::detail::redis
