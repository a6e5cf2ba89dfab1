#include "layers/breaker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace cachestore::detail {
namespace {

using namespace std::chrono_literals;

constexpr Millis probe_interval = 100ms;
// A probe sent into a hang must end soon, or it would delay the recovery by a long timeout.
constexpr Millis longest_probe = 1s;
// So soon after coming back, a lone failure is not news: a flapping server would fill the log.
constexpr Millis settling_time = 5s;

}  // namespace

Breaker::Breaker(std::shared_ptr<Backend> server, std::string name, Millis timeout, std::shared_ptr<Reporter> reporter)
    : Layer(std::move(server)),
      name_(std::move(name)),
      timeout_(timeout),
      reporter_(std::move(reporter)),
      prober_([this] { return failures_ == 0 || probe() ? std::nullopt : std::optional(probe_interval); }) {}

void Breaker::execute(Batch batch, Deadline deadline) {
  if (batch.empty()) return;
  if (deadline == no_time_left) {  // It says nothing about this server.
    fail_all(batch, "the call has spent its timeout");
    return;
  }
  if (batch.front()->kind != Operation::Kind::ping) {
    if (const auto cause = refusal()) {
      fail_all(batch, *cause);
      return;
    }
  }
  Layer::execute(batch, deadline);
  const auto failed = std::ranges::find(batch, Status::failed, &Operation::status);
  if (failed != batch.end()) {
    record_failure((*failed)->error);
  } else if (failures_.load(std::memory_order_relaxed) != 0) {
    record_success();
  }
}

Outcome Breaker::sweep(const Sweep& sweep) {
  if (auto cause = refusal()) return Outcome::failure(std::move(*cause));
  return Layer::sweep(sweep);
}

bool Breaker::probe() {
  Operation ping{.kind = Operation::Kind::ping};
  Operation* const only = &ping;
  Layer::execute({&only, 1}, after(Deadline::clock::now(), std::min(timeout_, longest_probe)));
  if (ping.status == Status::failed) {
    record_failure(ping.error);
    return false;
  }
  record_success();
  return true;
}

std::optional<std::string> Breaker::refusal() {
  if (failures_.load(std::memory_order_relaxed) < failures_to_open) return std::nullopt;
  // Where there can be no thread to probe, callers have to.
  if (!prober_.started() && !prober_.wake()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return cause_;
}

void Breaker::record_success() {
  {
    const std::lock_guard lock(mutex_);
    failures_ = 0;
    if (!std::exchange(reported_down_, false)) return;
    steady_from_ = after(Deadline::clock::now(), settling_time);
  }
  reporter_->report({.kind = Event::Kind::server_up, .message = fmt::format("{} is back", name_)});
}

void Breaker::record_failure(const std::string& cause) {
  bool is_news = false;
  {
    const std::lock_guard lock(mutex_);
    cause_ = cause;
    failures_ = std::min(failures_ + 1, failures_to_open);
    is_news = !reported_down_ && (failures_ == failures_to_open || Deadline::clock::now() >= steady_from_);
    reported_down_ |= is_news;
  }
  prober_.wake(probe_interval);
  if (is_news) {
    const std::string blame = name_ + ": ";
    const std::string reason = cause.starts_with(blame) ? cause.substr(blame.size()) : cause;
    reporter_->report({.kind = Event::Kind::server_down, .message = fmt::format("{} is down: {}", name_, reason)});
  }
}

}  // namespace cachestore::detail
