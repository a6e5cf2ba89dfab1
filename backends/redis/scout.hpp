#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "redis/session.hpp"

namespace cachestore::detail::redis {

/// Which servers hold the keys.
struct Layout {
  static constexpr std::uint16_t no_owner = 0xFFFF;

  std::vector<Endpoint> primaries{};
  std::vector<std::uint16_t> owners{};  ///< In a cluster, each slot's index in `primaries`.
  std::vector<std::string> ids{};       ///< In a cluster, each primary's node id.

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// How a layout is found out.
struct Discovery {
  struct Answer {
    Layout layout{};
    std::vector<Endpoint> informants{};  ///< Others who could be asked, besides the seeds.
  };

  std::string name;  ///< Of the whole, for messages.
  std::vector<Endpoint> seeds;
  Access access;
  /// Throws `LinkError`.
  std::function<Answer(Link&, const Endpoint& informant, Deadline)> ask;
  /// Channels on which an informant announces that its answer has changed.
  std::vector<std::string> channels{};
};

/// Asks for the layout, and stays with an informant for as long as that one answers. For one thread.
class Scout {
 public:
  Scout(const Discovery& discovery, const std::atomic<bool>& cancelled);

  /// Throws `LinkError` when nobody answers.
  Layout ask();

  /// Turns to the next informant: one that is cut off from the others goes on giving an old answer.
  void move_on();

  /// Whether a change was announced since the last call, or may have been.
  bool has_news();

  /// The sockets that become readable when there is news.
  [[nodiscard]] std::vector<int> sockets() const;

 private:
  std::optional<Layout> ask_each(Millis timeout, std::vector<std::string>& failures);
  Layout ask_current(Deadline deadline);
  void subscribe(const Endpoint& informant, Patience patience);
  void learn_of(const std::vector<Endpoint>& others);

  const Discovery& discovery_;
  const std::atomic<bool>& cancelled_;
  std::vector<Endpoint> informants_;  ///< The first is the current one.
  std::optional<Session> questions_;
  std::optional<Session> news_;
};

}  // namespace cachestore::detail::redis
