#pragma once

#include <stdexcept>

#include <cachestore/export.hpp>

namespace cachestore {

/// A URL or configuration that cannot work. The message names the cause, and never a password.
class CACHESTORE_API ConfigError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A batch's block returned the wrong number of values. Nothing was stored.
class CACHESTORE_API BatchError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A counter call met a value that is no counter, or would overflow. Nothing was changed.
class CACHESTORE_API CounterError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The backend cannot do what was asked. The message names what to use instead.
class CACHESTORE_API Unsupported : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace cachestore
