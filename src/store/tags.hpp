#pragma once

// A tag is a record with a random token, and an entry carries the tokens that its tags had before its value was
// loaded. `invalidate_tag` erases the record. A changed or missing token is a miss, so eviction cannot revive an entry.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/call.hpp"
#include "store/slot.hpp"

namespace cachestore::detail {

/// The tags' part of one `look`.
class TagCheck {
 public:
  TagCheck(Call& call, Reading reading) : call_(call), lookup_(reading == Reading::lookup) {}

  /// Lets the tags that the call names ride with its keys. They go last, so that none is older than an entry.
  void add_named(std::vector<Operation*>& batch);

  /// Reads the other tags that the entries carry, and marks the slots that are revoked or cannot be told.
  void check(std::span<Slot* const> slots);

 private:
  struct Record {
    std::string name;
    Operation read;
    bool rode_along = false;
  };

  Record* request(std::string_view tag, std::vector<Operation*>& batch);

  Call& call_;
  bool lookup_;
  std::map<std::string_view, Record> records_;
};

/// The tokens for a value that is about to be loaded or written.
class Stamps {
 public:
  /// For the call's tags.
  explicit Stamps(Call& call);
  /// Those that an entry already carries.
  Stamps(Call& call, std::string_view stamps);

  [[nodiscard]] bool empty() const { return tags_.empty(); }

  /// Has each record last until then at least, and makes those that are absent. A token, once taken, is kept.
  /// False when the server did not confirm it, or a tag has been invalidated since.
  bool secure(Instant until);

  /// As an entry stores them.
  [[nodiscard]] std::string bytes() const;

 private:
  struct Tag {
    std::string_view tag;
    std::string_view name;
    TagRecord record{};
  };

  bool try_to_secure(std::span<Tag* const> tags, Instant until);

  Call& call_;
  std::vector<Tag> tags_;
};

}  // namespace cachestore::detail
