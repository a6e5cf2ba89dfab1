#include "memcached/link.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <unordered_set>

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

/// The first operations that can travel together: reads, or changes of different keys.
Batch leading_run(Batch batch) {
  if (batch.size() == 1) return batch;
  if (is_read(batch.front())) return {batch.begin(), std::ranges::find_if_not(batch, is_read)};
  std::unordered_set<std::string_view> keys;
  const auto joins = [&](const Operation* next) { return !is_read(next) && keys.insert(next->key).second; };
  return {batch.begin(), std::ranges::find_if_not(batch, joins)};
}

}  // namespace

Link::Link(Shared& shared, Watchdog& watchdog) : shared_(shared), client_(shared.endpoint, shared.timeout, watchdog) {}

Connection::Ending Link::exchange(Batch batch, Deadline deadline) {
  const DeferredSignals deferred;
  const std::uint64_t answers = client_.answers();
  const auto fail_rest = [&](const std::exception& error) {
    for (Operation* operation : batch) {
      if (operation->status == Status::failed) operation->fail(fmt::format("{}: {}", shared_.name, error.what()));
    }
  };
  for (Operation* operation : batch) operation->status = Status::failed;
  client_.set_deadline(deadline);
  try {
    for (Batch rest = batch; !rest.empty();) {
      const Batch run = leading_run(rest);
      if (is_read(run.front())) {
        reader_.answer(run);
      } else {
        writer_.apply(run);
      }
      rest = rest.subspan(run.size());
    }
    return Ending::clean;
  } catch (const LinkError& error) {
    fail_rest(error);
    return error.closed() && client_.answers() == answers ? Ending::closed : Ending::broken;
  } catch (const std::exception& error) {
    fail_rest(error);
    return Ending::broken;
  }
}

}  // namespace cachestore::detail::memcached
