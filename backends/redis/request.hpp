#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstddef>
#include <string_view>
#include <vector>

namespace cachestore::detail::redis {

template <class T>
concept Argument = std::integral<T> || std::convertible_to<const T&, std::string_view>;

/// A pipeline of commands in wire form. hiredis's formatter would allocate for each command and copy each value.
/// Large arguments are not copied, so they must last until the request is sent.
class Request {
 public:
  template <Argument... Arguments>
  Request& command(const Arguments&... arguments) {
    begin(sizeof...(arguments));
    (add(arguments), ...);
    return *this;
  }

  /// Starts a command. Exactly `arguments` calls of `add` must follow, the first with its name.
  void begin(std::size_t arguments) { append_header('*', arguments); }

  void add(std::string_view argument) {
    append_header('$', argument.size());
    if (argument.size() < large_argument) {
      text_.append(argument);
    } else {
      borrowed_.push_back({text_.size(), argument});
    }
    text_.append(line_end);
  }

  void add(std::integral auto number) {
    const fmt::format_int digits(number);
    add({digits.data(), digits.size()});
  }

  void clear() {
    if (text_.capacity() > kept_capacity) text_ = fmt::memory_buffer();
    text_.clear();
    borrowed_.clear();
  }

  /// Gives `send` the bytes in their order, for as long as it returns true.
  void for_each_piece(std::predicate<std::string_view> auto send) const {
    const std::string_view text(text_.data(), text_.size());
    std::size_t sent = 0;
    for (const Borrowed& argument : borrowed_) {
      if (!send(text.substr(sent, argument.position - sent)) || !send(argument.bytes)) return;
      sent = argument.position;
    }
    send(text.substr(sent));
  }

 private:
  /// From here on, a copy costs more than two further system calls.
  static constexpr std::size_t large_argument = std::size_t{64} << 10;
  static constexpr std::size_t kept_capacity = std::size_t{1} << 20;
  static constexpr std::string_view line_end = "\r\n";

  struct Borrowed {
    std::size_t position;
    std::string_view bytes;
  };

  void append_header(char type, std::size_t size) {
    const fmt::format_int digits(size);
    text_.push_back(type);
    text_.append(std::string_view(digits.data(), digits.size()));
    text_.append(line_end);
  }

  fmt::memory_buffer text_;
  std::vector<Borrowed> borrowed_;
};

}  // namespace cachestore::detail::redis
