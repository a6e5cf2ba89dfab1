#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

namespace cachestore::soak {

/// What a process holds at one moment.
struct Usage {
  std::size_t resident_kb = 0;
  std::size_t descriptors = 0;

  static Usage of(pid_t pid) {
    const auto directory = std::filesystem::path("/proc") / std::to_string(pid);
    Usage usage;
    std::ifstream status(directory / "status");
    for (std::string word; status >> word;) {
      if (word == "VmRSS:") status >> usage.resident_kb;
    }
    std::error_code gone;
    usage.descriptors = std::distance(std::filesystem::directory_iterator(directory / "fd", gone), {});
    return usage;
  }

  static Usage peak(std::span<const Usage> samples) {
    Usage most;
    for (const Usage& sample : samples) {
      most = {std::max(most.resident_kb, sample.resident_kb), std::max(most.descriptors, sample.descriptors)};
    }
    return most;
  }
};

}  // namespace cachestore::soak
