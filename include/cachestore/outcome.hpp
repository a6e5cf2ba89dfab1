#pragma once

#include <string>
#include <utility>

namespace cachestore {

/// What became of a change: it took effect, it had nothing to do, or it failed.
class Outcome {
 public:
  /// Confirmed, with or without effect.
  explicit Outcome(bool took_effect = false) : took_effect_(took_effect) {}

  static Outcome failure(std::string error) {
    Outcome outcome;
    outcome.failed_ = true;
    outcome.error_ = std::move(error);
    return outcome;
  }

  /// Whether the call took effect. Erasing an absent key did not, and has not `failed()` either.
  explicit operator bool() const { return took_effect_; }

  /// Whether the server did not confirm the call, or the value was refused.
  [[nodiscard]] bool failed() const { return failed_; }

  /// Why it `failed()`; empty otherwise.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  bool took_effect_;
  bool failed_ = false;
  std::string error_;
};

}  // namespace cachestore
