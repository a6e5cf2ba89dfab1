#include "layers/scopes.hpp"

#include <xxhash.h>

#include <map>
#include <string>
#include <vector>

#include "entry/entry.hpp"

namespace cachestore::detail {

class Scope {
 public:
  Scope(std::shared_ptr<std::atomic<std::size_t>> open, const void* caller) : open_(std::move(open)), caller_(caller) {
    ++*open_;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { --*open_; }

  [[nodiscard]] bool belongs_to(const std::shared_ptr<std::atomic<std::size_t>>& open, const void* caller) const {
    return open_ == open && caller_ == caller;
  }

  bool answer(Operation& read, std::uint32_t changes) const {
    const auto found = replies_.find(read.key);
    if (found == replies_.end() || found->second.changes != changes) return false;
    read.status = found->second.status;
    read.bytes = found->second.bytes;
    read.revision = 0;
    return true;
  }

  /// Any read outdates what was remembered, but only a lookup is remembered in its place.
  void learn(const Operation& read, std::uint32_t changes) {
    if (const auto found = replies_.find(read.key); found != replies_.end()) {
      bytes_ -= cost_of(found->first, found->second.bytes);
      replies_.erase(found);
    }
    if (!read.lookup || read.raw || !read.confirmed()) return;
    const std::string_view bytes = read.status == Status::done ? read.bytes : std::string_view();
    const auto entry = parse_entry(bytes, Checksum::skip);
    if ((entry && entry->kind == ValueKind::counter) || bytes_ + cost_of(read.key, bytes) > max_bytes) return;
    bytes_ += cost_of(read.key, bytes);
    replies_.emplace(read.key, Reply{read.status, changes, std::string(bytes)});
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{64} << 20;

  struct Reply {
    Status status;
    std::uint32_t changes;
    std::string bytes;
  };

  static std::size_t cost_of(std::string_view key, std::string_view bytes) { return key.size() + bytes.size() + 128; }

  std::shared_ptr<std::atomic<std::size_t>> open_;
  const void* caller_;  ///< A scheduler may run several on one thread.
  std::map<std::string, Reply, std::less<>> replies_;
  std::size_t bytes_ = 0;
};

namespace {

// Weak, so that a scope can be closed from any thread. Null once the thread's destructors have run.
std::vector<std::weak_ptr<Scope>>* scopes_of_thread() {
  thread_local bool gone = false;
  thread_local struct List {
    std::vector<std::weak_ptr<Scope>> scopes;
    ~List() { gone = true; }
  } list;
  return gone ? nullptr : &list.scopes;
}

}  // namespace

std::shared_ptr<Scope> Scopes::current() const {
  const auto* scopes = *open_ == 0 ? nullptr : scopes_of_thread();
  if (scopes == nullptr) return nullptr;
  for (const std::weak_ptr<Scope>& weak : *scopes) {
    if (auto scope = weak.lock(); scope && scope->belongs_to(open_, scheduler_.caller())) return scope;
  }
  return nullptr;
}

std::shared_ptr<Scope> Scopes::open() {
  if (auto scope = current()) return scope;
  auto* scopes = scopes_of_thread();
  if (scopes == nullptr) return nullptr;
  std::erase_if(*scopes, [](const std::weak_ptr<Scope>& weak) { return weak.expired(); });
  auto scope = std::make_shared<Scope>(open_, scheduler_.caller());
  scopes->push_back(scope);
  return scope;
}

std::atomic<std::uint32_t>& Scopes::changes_to(std::string_view key) {
  return changes_[XXH3_64bits(key.data(), key.size()) % changes_.size()];
}

void Scopes::execute(Batch batch, Deadline deadline) {
  if (const auto scope = current()) {
    execute_in(*scope, batch, deadline);
  } else {
    Layer::execute(batch, deadline);
  }
  // A scope that opens after this test reads after the change.
  if (*open_ == 0) return;
  for (const Operation* operation : batch) {
    if (outdates_copies(*operation)) ++changes_to(operation->key);
  }
}

void Scopes::execute_in(Scope& scope, Batch batch, Deadline deadline) {
  std::vector<Operation*> sent;
  std::vector<std::uint32_t> changes_before;
  for (Operation* operation : batch) {
    const std::uint32_t changes = changes_to(operation->key);
    if (operation->lookup && !operation->raw && scope.answer(*operation, changes)) continue;
    sent.push_back(operation);
    changes_before.push_back(changes);
  }
  if (sent.empty()) return;
  Layer::execute(sent, deadline);
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (sent[i]->kind == Operation::Kind::get) scope.learn(*sent[i], changes_before[i]);
  }
}

Outcome Scopes::sweep(const Sweep& sweep) {
  Outcome outcome = Layer::sweep(sweep);
  for (std::atomic<std::uint32_t>& changes : changes_) ++changes;
  return outcome;
}

}  // namespace cachestore::detail
