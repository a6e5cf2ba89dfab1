#include "redis/scout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "platform/random.hpp"

namespace cachestore::detail::redis {
namespace {

/// What a silent informant may cost while others remain to be asked.
constexpr Millis quick_timeout{400};
constexpr std::size_t most_failures_told = 3;

bool contains(const std::vector<Endpoint>& endpoints, const Endpoint& endpoint) {
  return std::ranges::find(endpoints, endpoint) != endpoints.end();
}

}  // namespace

Scout::Scout(const Discovery& discovery, const std::atomic<bool>& cancelled)
    : discovery_(discovery), cancelled_(cancelled) {
  learn_of({});
  // Many processes share one URL, and should not all lean on its first server.
  const auto first = static_cast<std::ptrdiff_t>(random_bits() % informants_.size());
  std::ranges::rotate(informants_, informants_.begin() + first);
}

// The second round is for informants that are merely slow, and for a link that had been closed while idle.
Layout Scout::ask() {
  const Millis timeout = std::max(discovery_.access.timeout, quick_timeout);
  const Millis first_timeout = std::clamp(discovery_.access.timeout / 2, Millis(1), quick_timeout);
  std::vector<std::string> failures;
  for (const Millis limit : {first_timeout, timeout}) {
    failures.clear();
    if (std::optional<Layout> layout = ask_each(limit, failures)) return std::move(*layout);
  }
  std::ranges::sort(failures);
  failures.resize(std::min(failures.size(), most_failures_told));
  throw LinkError(fmt::to_string(fmt::join(failures, ". ")));
}

std::optional<Layout> Scout::ask_each(Millis timeout, std::vector<std::string>& failures) {
  for (std::size_t asked = 0; asked < informants_.size() && !cancelled_; ++asked) {
    try {
      return ask_current(after(Deadline::clock::now(), timeout));
    } catch (const LinkError& error) {
      failures.push_back(blame(informants_.front(), discovery_.access.role, error.what()));
      move_on();
    }
  }
  return std::nullopt;
}

Layout Scout::ask_current(Deadline deadline) {
  const Endpoint informant = informants_.front();
  const Patience patience{deadline, &cancelled_};
  if (!questions_) {
    questions_.emplace(informant, discovery_.access, patience);
    // Before the question, so that no change falls between the two.
    if (!discovery_.channels.empty()) subscribe(informant, patience);
  }
  Discovery::Answer answer = discovery_.ask(*questions_, informant, deadline);
  learn_of(answer.informants);
  return std::move(answer.layout);
}

// Where this is not permitted, the regular questions remain.
void Scout::subscribe(const Endpoint& informant, Patience patience) {
  Session& news = news_.emplace(informant, discovery_.access, patience);
  Request request;
  for (const std::string& channel : discovery_.channels) request.command("SUBSCRIBE", channel);
  news.send(request, patience.deadline);
  for (std::size_t i = 0; i < discovery_.channels.size(); ++i) news.receive();
}

void Scout::learn_of(const std::vector<Endpoint>& others) {
  std::vector<Endpoint> known = discovery_.seeds;
  known.insert(known.end(), others.begin(), others.end());
  if (!informants_.empty()) {
    const Endpoint current = informants_.front();
    std::erase_if(informants_, [&](const Endpoint& each) { return each != current && !contains(known, each); });
  }
  for (Endpoint& each : known) {
    if (!contains(informants_, each)) informants_.push_back(std::move(each));
  }
}

void Scout::move_on() {
  questions_.reset();
  news_.reset();
  std::ranges::rotate(informants_, informants_.begin() + 1);
}

bool Scout::has_news() {
  bool heard = false;
  try {
    while (news_ && news_->try_receive() != nullptr) heard = true;
  } catch (const LinkError&) {
    move_on();
    return true;
  }
  return heard;
}

std::vector<int> Scout::sockets() const { return news_ ? std::vector{news_->descriptor()} : std::vector<int>{}; }

}  // namespace cachestore::detail::redis
