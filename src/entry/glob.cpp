#include "entry/glob.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace cachestore::detail {
namespace {

bool take_if(std::string_view& pattern, char wanted) {
  if (!pattern.starts_with(wanted)) return false;
  pattern.remove_prefix(1);
  return true;
}

unsigned char take_literal(std::string_view& pattern) {
  take_if(pattern, '\\');
  if (pattern.empty()) throw std::invalid_argument("cachestore: the glob ends in an unfinished '[' or '\\'");
  const char byte = pattern.front();
  pattern.remove_prefix(1);
  return static_cast<unsigned char>(byte);
}

std::bitset<256> take_class(std::string_view& pattern) {
  const bool negated = take_if(pattern, '^') || take_if(pattern, '!');
  std::bitset<256> members;
  while (!take_if(pattern, ']')) {
    const unsigned first = take_literal(pattern);
    const unsigned last = !pattern.starts_with("-]") && take_if(pattern, '-') ? take_literal(pattern) : first;
    for (unsigned byte = std::min(first, last); byte <= std::max(first, last); ++byte) members.set(byte);
  }
  return negated ? ~members : members;
}

}  // namespace

Glob::Glob(std::string_view pattern) {
  if (pattern.size() > max_size) {
    throw std::invalid_argument(fmt::format("cachestore: a glob must be at most {} bytes", max_size));
  }
  while (!pattern.empty()) {
    Step step;
    if (take_if(pattern, '*')) {
      step.is_star = true;
    } else if (take_if(pattern, '?')) {
      step.accepts.set();
    } else if (take_if(pattern, '[')) {
      step.accepts = take_class(pattern);
    } else {
      const unsigned char byte = take_literal(pattern);
      step.accepts.set(byte);
      if (literal_prefix_.size() == steps_.size()) literal_prefix_ += static_cast<char>(byte);
    }
    steps_.push_back(step);
  }
}

bool Glob::matches(std::string_view text) const {
  // Only the latest star is ever retried: whatever an earlier one could still take, this one can too.
  std::optional<std::size_t> after_star;
  std::size_t star_end = 0;
  std::size_t step = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (step < steps_.size() && steps_[step].is_star) {
      after_star = ++step;
      star_end = at;
    } else if (step < steps_.size() && steps_[step].accepts[static_cast<unsigned char>(text[at])]) {
      ++step;
      ++at;
    } else if (after_star) {
      step = *after_star;
      at = ++star_end;
    } else {
      return false;
    }
  }
  while (step < steps_.size() && steps_[step].is_star) ++step;
  return step == steps_.size();
}

}  // namespace cachestore::detail
