// A caller that finds a lane free does its own I/O at once. Otherwise it queues. When an exchange ends, its link goes
// to the caller at the head of the queue, who takes along everyone then queued that can share an exchange.
//
// Invariants:
// - A request boards only an exchange that has not been sent, so no answer is older than the call that gets it.
// - Those who share an exchange have nearly the same deadline, and it ends by the earliest unless megabytes keep
//   arriving. So a passenger can wait for it without a limit, and its operations stay alive while another thread uses
//   them.
// - A link is kept only after a clean exchange: a late reply would answer the next caller.

#include "layers/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include <cachestore/detail/function_ref.hpp>

#include "layers/layer.hpp"
#include "layers/ticket.hpp"

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t chunk_bytes = std::size_t{4} << 20;
// Larger requests travel alone, so that they do not hold up small ones.
constexpr std::size_t shared_operations = 16;
constexpr std::size_t shared_bytes = std::size_t{16} << 10;

// A near server costs CPU rather than time, so a crowd is best served by few and full exchanges: one for each two
// cores. A handful of callers, callers of a far server and readers of large values are faster each on a connection of
// their own.
constexpr auto near_round_trip = 100us;
constexpr std::size_t handful = 4;
constexpr std::size_t bulky_reply = std::size_t{64} << 10;
constexpr int exchanges_remembered = 16;
// Exchanges that have all been out this long are stuck behind something large, and another lane opens.
constexpr auto stuck = 500us;

bool is_repeatable(const Operation* operation) {
  return operation->condition == Condition::none && operation->kind != Operation::Kind::increment;
}

bool has_bulky_reply(const Operation* operation) { return operation->bytes.size() >= bulky_reply; }

std::size_t bytes_of(const Operation* operation) { return operation->value.size() + operation->expected.size(); }

Batch first_chunk(Batch batch, std::size_t max_operations, std::size_t max_bytes) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(batch.size(), max_operations); ++count) {
    bytes += bytes_of(batch[count]);
    if (bytes > max_bytes) break;
  }
  return batch.first(count);
}

}  // namespace

class Pool::State {
 public:
  explicit State(const Settings& settings) : settings_(settings) {}

  void execute(Batch batch, Deadline deadline) {
    Request request{.batch = batch, .deadline = deadline, .party = party_of(batch)};
    switch (await_turn(request)) {
      case Turn::lead: lead(request); break;
      case Turn::carried: break;
      case Turn::missed:
        fail_all(batch, fmt::format("{}: timed out waiting for a connection; the pool of {} is exhausted",
                                    settings_.server, settings_.size));
        break;
    }
  }

  bool borrow(Deadline deadline, const std::function<Connection::Ending(Connection&)>& use) {
    Request request{.deadline = deadline};
    if (await_turn(request) != Turn::lead) return false;
    try {
      use_link(request, true, use);
    } catch (...) {
      release(nullptr);
      throw;
    }
    release(std::move(request.link));
    return true;
  }

 private:
  enum class Turn : std::uint8_t { lead, carried, missed };

  struct Idle {
    std::unique_ptr<Connection> link;
    std::thread::id last_user;
  };

  struct Request {
    Batch batch{};
    Deadline deadline;
    int party = alone;
    std::thread::id thread = std::this_thread::get_id();
    Turn turn = Turn::missed;  ///< Changes, under the lock, as the request leaves the queue.
    bool had_company = false;  ///< Whether others may be queued for a leader to take along.
    bool looks_again = false;  ///< Whether it wakes by itself to see if a lane has opened.
    Deadline departed{};
    std::unique_ptr<Connection> link{};  ///< A leader's; null when it must make one.
    Ticket ticket{};
  };

  [[nodiscard]] int party_of(Batch batch) const {
    if (first_chunk(batch, shared_operations, shared_bytes).size() < batch.size()) return alone;
    const int party = settings_.party_of(*batch.front());
    const auto agrees = [&](const Operation* operation) { return settings_.party_of(*operation) == party; };
    return std::ranges::all_of(batch.subspan(1), agrees) ? party : alone;
  }

  [[nodiscard]] bool is_near() const { return round_trip_ < near_round_trip; }

  [[nodiscard]] bool has_lane(const Request& request, Deadline now) const {
    if (out_ >= settings_.size) return false;
    if (request.party == alone || !is_near() || crowded_for_ == 0 || bulky_for_ > 0) return true;
    return out_ < crowd_lanes_ || now - last_departure_ > stuck;
  }

  void make_leader(Request& request, Deadline now) {
    ++out_;
    request.turn = Turn::lead;
    request.had_company = !queue_.empty();
    request.departed = last_departure_ = now;
    if (idle_.empty()) return;
    // The link that this thread used last, if free: its server thread has settled on the same core.
    auto chosen = std::ranges::find(idle_, request.thread, &Idle::last_user);
    if (chosen == idle_.end()) --chosen;
    request.link = std::move(chosen->link);
    idle_.erase(chosen);
  }

  Turn await_turn(Request& request) {
    Deadline now = Deadline::clock::now();
    if (now >= request.deadline) return Turn::missed;
    std::unique_lock lock(mutex_);
    if (out_ + queue_.size() >= handful) crowded_for_ = exchanges_remembered;
    if (has_lane(request, now)) {
      make_leader(request, now);
      return Turn::lead;
    }
    queue_.push_back(&request);
    const bool near = is_near();
    request.looks_again = out_ < settings_.size;
    lock.unlock();

    if (near && request.ticket.await_briefly(courtesy_, now)) return request.turn;
    while (
        !request.ticket.await(request.looks_again ? std::min(request.deadline, now + 2 * stuck) : request.deadline)) {
      now = Deadline::clock::now();
      lock.lock();
      if (request.turn != Turn::missed) {
        lock.unlock();
        request.ticket.await(Deadline::max());
        break;
      }
      if (now >= request.deadline || has_lane(request, now)) {
        std::erase(queue_, &request);
        if (now < request.deadline) make_leader(request, now);
        break;
      }
      request.looks_again = out_ < settings_.size;
      lock.unlock();
    }
    return request.turn;
  }

  std::vector<Request*> board(const Request& leader) {
    std::vector<Request*> passengers;
    const auto slack = std::chrono::duration_cast<Deadline::duration>(std::min<Millis>(settings_.timeout, 1h)) / 16;
    std::size_t operations = leader.batch.size();
    const std::lock_guard lock(mutex_);
    if (bulky_for_ > 0) return passengers;  // A large reply would hold up all who shared its exchange.
    passengers.reserve(queue_.size());
    std::erase_if(queue_, [&](Request* queued) {
      if (queued->party != leader.party || operations >= chunk_size) return false;
      if (std::chrono::abs(queued->deadline - leader.deadline) > slack) return false;
      operations += queued->batch.size();
      queued->turn = Turn::carried;
      passengers.push_back(queued);
      return true;
    });
    return passengers;
  }

  void lead(Request& leader) {
    std::vector<Request*> passengers;
    std::vector<Operation*> combined;
    Batch batch = leader.batch;
    Deadline deadline = leader.deadline;
    try {
      if (leader.party != alone && leader.had_company) passengers = board(leader);
      if (!passengers.empty()) {
        combined.reserve(batch.size() + passengers.size());
        combined.assign(batch.begin(), batch.end());
        for (const Request* passenger : passengers) {
          combined.insert(combined.end(), passenger->batch.begin(), passenger->batch.end());
          deadline = std::min(deadline, passenger->deadline);
        }
        batch = combined;
      }
      use_link(leader, std::ranges::all_of(batch, is_repeatable),
               [&](Connection& link) { return link.exchange(batch, deadline); });
    } catch (const std::exception& error) {
      leader.link = nullptr;
      fail_all(batch, error.what());
    }
    const bool is_sample = leader.link && batch.size() <= 2;
    release(std::move(leader.link), is_sample ? std::optional(leader.departed) : std::nullopt,
            std::ranges::any_of(batch, has_bulky_reply));
    if (!passengers.empty()) courtesy_.count_served(passengers.size());
    for (Request* passenger : passengers) passenger->ticket.give();
  }

  // What cannot be sent twice checks its link first; the rest saves that system call and tries again instead.
  void use_link(Request& leader, bool repeatable, FunctionRef<Connection::Ending(Connection&)> use) {
    std::unique_ptr<Connection>& link = leader.link;
    if (link && !repeatable && !link->is_open()) link = nullptr;
    const bool reused = link != nullptr;
    if (!reused) link = settings_.connect();
    Connection::Ending ending = use(*link);
    if (ending == Connection::Ending::closed && reused && repeatable) {
      drop_idle();
      link = settings_.connect();
      ending = use(*link);
    }
    if (ending == Connection::Ending::clean) return;
    link = nullptr;
    drop_idle();
  }

  // What broke one link has most likely broken the idle ones, and each would cost a caller its timeout.
  void drop_idle() {
    std::vector<Idle> closed_after_unlocking;
    const std::lock_guard lock(mutex_);
    closed_after_unlocking.swap(idle_);
  }

  void release(std::unique_ptr<Connection> link, std::optional<Deadline> sampled_since = {}, bool was_bulky = false) {
    const Deadline now = Deadline::clock::now();
    std::unique_lock lock(mutex_);
    // A minimum that drifts upward: waiting for a core lengthens most exchanges, and distance lengthens all.
    if (sampled_since) round_trip_ = std::min(now - *sampled_since, round_trip_ + round_trip_ / 64);
    if (link) idle_.push_back({std::move(link), std::this_thread::get_id()});
    --out_;
    if (crowded_for_ > 0) --crowded_for_;
    bulky_for_ = was_bulky ? exchanges_remembered : std::max(bulky_for_ - 1, 0);
    const auto next = std::ranges::find_if(
        queue_, [&](const Request* queued) { return has_lane(*queued, now) || !queued->looks_again; });
    if (next == queue_.end()) return;
    Request& leader = **next;
    queue_.erase(next);
    make_leader(leader, now);
    leader.had_company = true;  // More may queue before it wakes.
    lock.unlock();
    leader.ticket.give();
  }

  const Settings& settings_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
  std::deque<Request*> queue_;
  std::size_t out_ = 0;
  int crowded_for_ = 0;
  int bulky_for_ = 0;
  std::size_t crowd_lanes_ = std::max(1U, std::thread::hardware_concurrency() / 2);
  Deadline last_departure_;
  Deadline::duration round_trip_ = 1ms;
  Courtesy courtesy_;
};

Pool::Pool(Settings settings)
    : settings_(std::move(settings)), state_([this] { return std::make_unique<State>(settings_); }) {}

Pool::~Pool() = default;

void Pool::execute(Batch batch, Deadline deadline) {
  while (!batch.empty()) {
    const Batch chunk = batch.first(std::max<std::size_t>(1, first_chunk(batch, chunk_size, chunk_bytes).size()));
    state_->execute(chunk, deadline);
    batch = batch.subspan(chunk.size());
    if (batch.empty()) return;
    if (chunk.back()->status == Status::failed) {
      fail_all(batch, chunk.back()->error);
      return;
    }
    deadline = after(Deadline::clock::now(), settings_.timeout);
  }
}

bool Pool::borrow(Deadline deadline, const std::function<Connection::Ending(Connection&)>& use) {
  return state_->borrow(deadline, use);
}

}  // namespace cachestore::detail
