#include "memcached/link.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <unordered_map>

#include "memcached/addresses.hpp"
#include "memcached/key.hpp"

namespace cachestore::detail::memcached {
namespace {

/// Holds signals back from this thread. libmemcached 1.1 miscounts a wait that is interrupted twice, and can then wait
/// for ever.
class DeferredSignals {
 public:
  DeferredSignals() {
    sigset_t deferred;
    sigfillset(&deferred);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&deferred, fault);
    pthread_sigmask(SIG_BLOCK, &deferred, &before_);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

bool is_read(const Operation* operation) {
  return operation->kind == Operation::Kind::get || operation->kind == Operation::Kind::ping;
}

/// The first operations that can travel together: reads, or changes that cannot hide each other's result. Those are
/// changes of different keys, and plain overwrites of the same one.
Batch leading_run(Batch batch) {
  if (batch.size() == 1) return batch;
  if (is_read(batch.front())) return {batch.begin(), std::ranges::find_if_not(batch, is_read)};
  std::unordered_map<std::string_view, bool> only_overwritten;
  const auto joins = [&](const Operation* next) {
    if (is_read(next)) return false;
    const bool overwrites = next->kind == Operation::Kind::put && next->condition == Condition::none;
    const auto [earlier, is_new] = only_overwritten.try_emplace(next->key, overwrites);
    return is_new || (overwrites && earlier->second);
  };
  return {batch.begin(), std::ranges::find_if_not(batch, joins)};
}

}  // namespace

Connection::Ending Link::exchange(Batch batch, Deadline deadline) {
  const DeferredSignals deferred;
  const bool was_idle = session_ != nullptr;
  const std::uint64_t sent_before = was_idle ? session_->writer.conditionals_sent() : 0;
  const Ending ending = attempt(batch, deadline);
  // The pool repeats no conditional change, and libmemcached cannot tell beforehand that an idle link was closed. Most
  // such changes begin with a read, though, and can start over when that finds it out.
  const auto is_conditional = [](const Operation* operation) { return operation->condition != Condition::none; };
  if (ending != Ending::closed || !was_idle || session_->writer.conditionals_sent() != sent_before ||
      std::ranges::none_of(batch, is_conditional)) {
    return ending;
  }
  session_ = nullptr;
  return attempt(batch, deadline);
}

Connection::Ending Link::attempt(Batch batch, Deadline deadline) {
  const std::uint64_t answers_before = session_ ? session_->client.answers() : 0;
  for (Operation* operation : batch) operation->status = Status::failed;
  try {
    if (!session_) connect(deadline);
    run(batch, deadline);
    return Ending::clean;
  } catch (const LinkError& error) {
    for (Operation* operation : batch) {
      if (operation->status == Status::failed) operation->fail(fmt::format("{}: {}", shared_.name, error.what()));
    }
    return error.closed() && session_->client.answers() == answers_before ? Ending::closed : Ending::broken;
  }
}

void Link::connect(Deadline deadline) {
  const std::vector<Endpoint> addresses = addresses_of(shared_.endpoint, deadline);
  auto untried = std::ssize(addresses);
  for (const Endpoint& address : addresses) {
    session_ = std::make_unique<Session>(shared_, address, watchdog_);
    if (untried == 1) return;
    // The last address needs no trial. Each of the others gets its share of the time.
    const Deadline now = Deadline::clock::now();
    session_->client.set_deadline(now + (deadline - now) / untried--);
    try {
      std::vector<Item> nothing;
      session_->client.get(std::array{unused_key}, nothing);
      return;
    } catch (const LinkError&) {
      continue;
    }
  }
}

void Link::run(Batch batch, Deadline deadline) {
  session_->client.set_deadline(deadline);
  while (!batch.empty()) {
    const Batch together = leading_run(batch);
    if (is_read(together.front())) {
      session_->reader.answer(together);
    } else {
      session_->writer.apply(together);
    }
    batch = batch.subspan(together.size());
  }
}

}  // namespace cachestore::detail::memcached
