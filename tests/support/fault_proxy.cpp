#include "support/fault_proxy.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "support/proxy_link.hpp"

namespace cachestore::test {

using std::chrono::microseconds;
using std::chrono::steady_clock;

/// Serves every link from one thread, on edge-triggered events. One lock covers all its state.
class FaultProxy::Relay {
 public:
  Relay(const Port& port, std::uint16_t server_port) : port_(port), server_port_(server_port) {
    watch(timer_.get(), timer_tag);
    listen();
    thread_ = std::thread([this] { run(); });
  }

  ~Relay() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
      wake_at(steady_clock::now());
    }
    thread_.join();
    refuse();
  }

  void delay(microseconds length) {
    const std::scoped_lock lock(mutex_);
    delay_ = length;
  }

  void trickle(microseconds gap) {
    const std::scoped_lock lock(mutex_);
    gap_ = gap;
  }

  void refuse() {
    const std::scoped_lock lock(mutex_);
    if (listener_) ::shutdown(listener_.get(), SHUT_RDWR);
    listener_ = Descriptor();
    links_.clear();
  }

  void limit(const Links& links, ProxyLink::Direction direction, ProxyLink::Limit limit) {
    const std::scoped_lock lock(mutex_);
    rules_.push_back({links, accepted_, direction, limit});
  }

  void cut(const Links& links) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(links_, [&](const auto& link) { return chosen(links, link.second); });
  }

  void restore() {
    const std::scoped_lock lock(mutex_);
    rules_.clear();
    delay_ = gap_ = {};
    if (!listener_) listen();
    for (auto& [number, link] : links_) link.lift_limits();
    deliver_all();
  }

  std::size_t connections() {
    const std::scoped_lock lock(mutex_);
    return accepted_;
  }

  std::size_t round_trips() {
    const std::scoped_lock lock(mutex_);
    return round_trips_;
  }

  std::size_t open_connections(const Links& links) {
    return sum([&](const ProxyLink& link) { return chosen(links, link) ? 1 : 0; });
  }

  std::size_t held(ProxyLink::Direction direction) {
    return sum([&](const ProxyLink& link) { return link.held(direction); });
  }

 private:
  struct Rule {
    Links links;
    std::size_t newest_link;
    ProxyLink::Direction direction;
    ProxyLink::Limit limit;
  };

  // A link's tags are twice its number, from 1 on, plus the direction.
  static constexpr std::uint64_t listener_tag = 0;
  static constexpr std::uint64_t timer_tag = 1;

  static bool chosen(const Links& links, const ProxyLink& link, std::string_view request = {}) {
    const auto sent = [&](const std::string& text) {
      return link.first_requests().find(text) != std::string::npos || request.find(text) != std::string_view::npos;
    };
    return sent(links.that_sent) && (links.that_never_sent.empty() || !sent(links.that_never_sent));
  }

  std::size_t sum(const auto& measure) {
    const std::scoped_lock lock(mutex_);
    std::size_t total = 0;
    for (const auto& [number, link] : links_) total += measure(link);
    return total;
  }

  void watch(int descriptor, std::uint64_t tag) {
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.u64 = tag}};
    checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
  }

  void listen() {
    listener_ = port_.listen();
    checked(::fcntl(listener_.get(), F_SETFL, O_NONBLOCK), "fcntl");
    watch(listener_.get(), listener_tag);
  }

  void wake_at(ProxyLink::Time time) {
    if (wake_time_ && *wake_time_ <= time) return;
    wake_time_ = time;
    const auto nanos = std::chrono::nanoseconds(time.time_since_epoch()).count();
    const itimerspec setting{.it_interval = {}, .it_value = {nanos / std::nano::den, nanos % std::nano::den}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }

  void run() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::array<epoll_event, 256> events{};
    while (true) {
      const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), -1);
      const std::scoped_lock lock(mutex_);
      if (stopping_) return;
      for (int i = 0; i < count; ++i) handle(events.at(i));
    }
  }

  void handle(epoll_event event) {
    const std::uint64_t tag = event.data.u64;
    if (tag == listener_tag) {
      accept_all();
    } else if (tag == timer_tag) {
      wake_time_.reset();
      deliver_all();
    } else if (const auto found = links_.find(tag / 2); found != links_.end()) {
      const bool closing = (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
      receive(found->first, found->second, static_cast<ProxyLink::Direction>(tag % 2), closing);
      deliver(found->second, steady_clock::now());
      if (found->second.finished()) links_.erase(found);
    }
  }

  void accept_all() {
    while (Descriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      const std::size_t number = ++accepted_;
      Descriptor server = connect_to(server_port_);
      if (!server) continue;
      send_without_delay(client);
      const ProxyLink& link = links_.try_emplace(number, std::move(client), std::move(server)).first->second;
      for (const auto direction : {ProxyLink::requests, ProxyLink::replies}) {
        watch(link.source(direction), number * 2 + direction);
      }
    }
  }

  void receive(std::size_t number, ProxyLink& link, ProxyLink::Direction direction, bool closing) {
    const bool is_request = direction == ProxyLink::requests;
    const ProxyLink::Time due = is_request ? ProxyLink::Time() : steady_clock::now() + delay_;
    const std::size_t trips_before = link.round_trips();
    std::string_view bytes;
    do {
      bytes = link.receive(direction, block_, due);
      for (const Rule& rule : rules_) {
        if (rule.links.only_open_now && number > rule.newest_link) continue;
        if (chosen(rule.links, link, is_request ? bytes : "")) link.limit(rule.direction, rule.limit);
      }
    } while (bytes.size() == block_.size() || (closing && !bytes.empty()));
    round_trips_ += link.round_trips() - trips_before;
  }

  void deliver(ProxyLink& link, ProxyLink::Time now) {
    if (const auto again = link.deliver(now, gap_)) wake_at(*again);
  }

  void deliver_all() {
    const auto now = steady_clock::now();
    for (auto& [number, link] : links_) deliver(link, now);
    std::erase_if(links_, [](const auto& link) { return link.second.finished(); });
  }

  const Port& port_;
  std::uint16_t server_port_;
  Descriptor epoll_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  Descriptor timer_{checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create")};
  std::mutex mutex_;
  Descriptor listener_;
  std::map<std::size_t, ProxyLink> links_;
  std::vector<Rule> rules_;
  microseconds delay_{};
  microseconds gap_{};
  std::optional<ProxyLink::Time> wake_time_;
  std::size_t accepted_ = 0;
  std::size_t round_trips_ = 0;
  bool stopping_ = false;
  std::array<char, 65536> block_{};
  std::thread thread_;
};

FaultProxy::FaultProxy(std::uint16_t server_port) : relay_(std::make_unique<Relay>(port_, server_port)) {}
FaultProxy::~FaultProxy() = default;

void FaultProxy::delay(microseconds length) { relay_->delay(length); }
void FaultProxy::trickle(microseconds gap) { relay_->trickle(gap); }
void FaultProxy::refuse() { relay_->refuse(); }
void FaultProxy::cut(const Links& links) { relay_->cut(links); }
void FaultProxy::restore() { relay_->restore(); }

void FaultProxy::hang(const Links& links) {
  hold_requests(links);
  hold_replies(links);
}

void FaultProxy::hold_requests(const Links& links, std::size_t after) {
  relay_->limit(links, ProxyLink::requests, {.bytes = after, .cuts = false});
}

void FaultProxy::hold_replies(const Links& links, std::size_t after) {
  relay_->limit(links, ProxyLink::replies, {.bytes = after, .cuts = false});
}

void FaultProxy::cut_requests(std::size_t after, const Links& links) {
  relay_->limit(links, ProxyLink::requests, {.bytes = after, .cuts = true});
}

void FaultProxy::cut_replies(std::size_t after, const Links& links) {
  relay_->limit(links, ProxyLink::replies, {.bytes = after, .cuts = true});
}

std::size_t FaultProxy::connections() const { return relay_->connections(); }
std::size_t FaultProxy::open_connections(const Links& links) const { return relay_->open_connections(links); }
std::size_t FaultProxy::round_trips() const { return relay_->round_trips(); }
std::size_t FaultProxy::held_requests() const { return relay_->held(ProxyLink::requests); }
std::size_t FaultProxy::held_replies() const { return relay_->held(ProxyLink::replies); }

}  // namespace cachestore::test
