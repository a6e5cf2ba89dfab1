#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "redis/link_error.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it.

namespace cachestore::detail::redis {

/// A RESP2 value. Only the member that its type calls for has a meaning.
struct Reply {
  enum class Type : std::uint8_t { nil, string, status, error, integer, array };

  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text{};
  std::vector<Reply> elements{};

  [[nodiscard]] bool is(Type wanted) const { return type == wanted; }

  // Each of these throws `LinkError` for a reply of another shape, and explains one that is an error.
  void expect(Type wanted) const;
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] std::int64_t as_integer() const;
  [[nodiscard]] const std::vector<Reply>& as_array(std::size_t least_size = 0) const;
};

/// For a reply that the command cannot have: the link is out of step, or the peer is not Redis.
[[noreturn]] void throw_unexpected_reply();

/// hiredis's reader, building `Reply`s whose strings can be handed on without another copy.
class ReplyParser {
 public:
  ReplyParser();
  ReplyParser(const ReplyParser&) = delete;
  ReplyParser& operator=(const ReplyParser&) = delete;

  /// Consumes `input` until a reply is whole; null when it runs out first. The reply lasts until the next call.
  /// Throws `LinkError` for bytes that are not RESP2.
  Reply* parse(std::string_view& input);

  /// Whether it holds bytes that no returned reply accounts for.
  [[nodiscard]] bool has_leftovers() const;

  /// Gives back the memory that a large reply took. Only for a parser without leftovers.
  void reset();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  Reply reply_;
};

}  // namespace cachestore::detail::redis
