#include <map>
#include <random>
#include <string>

#include "support/catch.hpp"
#include "table/rig.hpp"

namespace cachestore::detail {
namespace {

/// What a table without bounds must do.
class PlainMap {
 public:
  explicit PlainMap(const WallClock& clock) : clock_(clock) {}

  [[nodiscard]] std::optional<std::string> get(const std::string& key) const {
    const auto found = entries_.find(key);
    if (found == entries_.end() || found->second.second <= clock_.now()) return std::nullopt;
    return found->second.first;
  }

  Status put(const std::string& key, const std::string& bytes, Instant expires, Condition condition,
             std::string_view expected) {
    if (!meets(key, condition, expected)) return Status::conflict;
    entries_[key] = {bytes, expires};
    return Status::done;
  }

  Status erase(const std::string& key, Condition condition, std::string_view expected) {
    if (!meets(key, condition, expected)) return Status::conflict;
    const bool absent = condition == Condition::none && !get(key);
    entries_.erase(key);
    return absent ? Status::absent : Status::done;
  }

  std::size_t erase_if(const std::function<bool(std::string_view)>& matches) {
    std::erase_if(entries_, [&](const auto& entry) { return entry.second.second <= clock_.now(); });
    return std::erase_if(entries_, [&](const auto& entry) { return matches(entry.first); });
  }

 private:
  [[nodiscard]] bool meets(const std::string& key, Condition condition, std::string_view expected) const {
    const auto stored = get(key);
    const std::string_view view = stored ? std::string_view(*stored) : std::string_view();
    return holds(condition, expected, stored ? &view : nullptr);
  }

  const WallClock& clock_;
  std::map<std::string, std::pair<std::string, Instant>> entries_;
};

TEST_CASE("a table with room behaves as a plain map", "[table]") {
  const std::size_t key_count = GENERATE(10U, 300U, 12'000U);
  std::mt19937_64 random(key_count);
  TableRig rig;
  PlainMap map(rig.clock);
  for (int step = 1; step <= 60'000; ++step) {
    const std::size_t number = random() % key_count;
    const std::string key = key_of(number) + std::string(number % 40, '.');
    const auto condition = random() % 2 == 0 ? Condition::none : static_cast<Condition>(random() % 5);
    const std::string expected = std::to_string(random() % 3);
    const auto choice = random() % 100;
    bool same = true;
    if (choice < 60) {
      const std::string bytes = std::string(random() % 3 * 50, 'x') + std::to_string(random() % 3);
      const Instant expires = after(rig.clock.now(), random() % 2 == 0 ? never : Millis(1 + (random() % 2000)));
      same = rig.table.put(key, bytes, expires, random() % 8 == 0, condition, expected) ==
             map.put(key, bytes, expires, condition, expected);
    } else if (choice < 75) {
      same = rig.table.erase(key, condition, expected) == map.erase(key, condition, expected);
    } else if (choice < 80) {
      rig.manual->advance(Millis(random() % 5));
    }
    if (!same || rig.peek(key) != map.get(key)) FAIL("they differ on " << key << " at step " << step);
    if (step % 20'000 == 0) {
      const auto matches = [](std::string_view text) { return text.size() % 8 != 0; };
      REQUIRE(rig.table.erase_if(matches) == map.erase_if(matches));
    }
  }
  CHECK(rig.table.erase_if(nullptr) == map.erase_if([](std::string_view) { return true; }));
  CHECK(rig.stats().entries == 0);
  CHECK(rig.stats().bytes == 0);
  CHECK(rig.stats().evictions == 0);
}

TEST_CASE("a node tells its key from one that differs in any byte", "[table]") {
  table_parts::Heap heap(1 << 20);
  for (std::size_t size = 0; size <= 40; ++size) {
    const std::string key(size, 'k');
    const Node::Owner node = Node::make(heap, key, "k", forever, false);
    CHECK(node->has_key(key));
    CHECK_FALSE(node->has_key(key + "k"));
    for (std::size_t at = 0; at < size; ++at) CHECK_FALSE(node->has_key(std::string(key).replace(at, 1, 1, '\0')));
  }
}

TEST_CASE("a table holds empty bytes and long keys", "[table]") {
  TableRig rig;
  const std::string key(100'000, 'k');
  REQUIRE(rig.put(key, "") == Status::done);
  CHECK(rig.peek(key) == "");
}

TEST_CASE("erase_if removes keys that its callback replaces, while the table grows", "[table]") {
  TableRig rig;
  constexpr std::size_t count = 3000;
  for (std::size_t i = 0; i < count; ++i) rig.put(key_of(i));
  const std::size_t erased = rig.table.erase_if([&](std::string_view key) {
    if (!key.starts_with("key:")) return false;
    rig.put(key, "replaced");
    rig.put("new:" + std::string(key));
    rig.put("newer:" + std::string(key));
    return true;
  });
  CHECK(erased == count);
  CHECK(rig.stats().entries == 2 * count);
}

TEST_CASE("a guard keeps a node whole while inner calls replace it", "[table]") {
  TableRig rig;
  rig.put("key", "first");
  const ReadGuard guard;
  const Node* const node = rig.table.find("key");
  for (int i = 0; i < 5000; ++i) {
    rig.put("key", "later");
    REQUIRE(rig.peek("key") == "later");
  }
  CHECK(node->bytes() == "first");
}

TEST_CASE("the first attached object stays until its bytes go", "[table]") {
  TableRig rig;
  rig.put("key");
  const auto first = std::make_shared<int>(1);
  rig.attach("key", first, 1000);
  rig.attach("key", std::make_shared<int>(2), 1000);
  CHECK(rig.stats().bytes / 1000 == 1);
  {
    const ReadGuard guard;
    const Node& node = *rig.table.find("key");
    CHECK(*node.object(&rig) == first);
    CHECK(node.object(&first) == nullptr);
    rig.put("key", "new");
    CHECK(rig.table.find("key")->object(&rig) == nullptr);
  }
  rig.table.erase_if(nullptr);
  CHECK(first.use_count() == 1);
}

TEST_CASE("an attached object's destructor may use the table", "[table]") {
  TableRig rig({.max_entries = 10});
  std::size_t destroyed = 0;
  for (std::size_t i = 0; i < 2000; ++i) {
    rig.put(key_of(i));
    const auto destroy = [&](const void*) { destroyed += rig.put("last words") == Status::done ? 1 : 0; };
    rig.attach(key_of(i), std::shared_ptr<const void>(&rig, destroy), 10);
    rig.attach(key_of(i), std::shared_ptr<const void>(&rig, destroy), 10);
  }
  rig.table.erase_if(nullptr);
  CHECK(destroyed == 4000);
}

}  // namespace
}  // namespace cachestore::detail
