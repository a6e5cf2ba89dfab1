#include "redis/node.hpp"

#include <algorithm>

#include "layers/breaker.hpp"
#include "redis/connection.hpp"

namespace cachestore::detail::redis {
namespace {

/// How many keys the server looks at in one step: about a millisecond's work.
constexpr int scan_step = 1000;

std::string pattern_of(std::string_view prefix) {
  std::string pattern;
  for (const char byte : prefix) {
    if (std::string_view("*?[]\\").find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return pattern + '*';
}

/// Returns whether any of the keys existed.
Outcome erase_keys(Backend& eraser, const std::vector<std::string>& keys, const Sweep& sweep) {
  if (keys.empty()) return Outcome(false);
  std::vector<Operation> erases;
  erases.reserve(keys.size());
  std::vector<Operation*> batch;
  batch.reserve(keys.size());
  for (const std::string& key : keys) {
    batch.push_back(&erases.emplace_back(Operation{.kind = Operation::Kind::erase, .key = key}));
  }
  eraser.execute(batch, after(Deadline::clock::now(), sweep.timeout));
  const auto gone = static_cast<std::size_t>(std::ranges::count(erases, Status::done, &Operation::status));
  if (gone != 0 && sweep.progress) sweep.progress(gone);
  const auto failure = std::ranges::find_if_not(erases, &Operation::confirmed);
  return failure != erases.end() ? Outcome::failure(failure->error) : Outcome(gone != 0);
}

}  // namespace

Node::Node(Endpoint endpoint, const NodeSettings& settings)
    : endpoint_(std::move(endpoint)),
      access_(settings.access),
      pool_({.server = name_of(endpoint_, access_.role),
             .size = settings.pool,
             .timeout = access_.timeout,
             .connect = [this] { return std::make_unique<RedisConnection>(endpoint_, access_, cancelled_); }}) {}

void Node::converse(Millis timeout, const Talk& talk) {
  const Deadline deadline = after(Deadline::clock::now(), timeout);
  std::string error;
  const bool lent = pool_.borrow(deadline, [&](Connection& connection) {
    error.clear();
    return static_cast<RedisConnection&>(connection).converse(deadline, talk, error);
  });
  if (!lent) error = blame(endpoint_, access_.role, "timed out waiting for a free connection; raise pool");
  if (!error.empty()) throw LinkError(error);
}

Outcome Node::sweep_through(Backend& eraser, const Sweep& sweep) {
  const std::string pattern = pattern_of(sweep.prefix);
  std::string cursor = "0";
  bool removed_any = false;
  try {
    do {
      std::vector<std::string> keys;
      converse(sweep.timeout, [&](Link& link, Deadline deadline) {
        const auto& page = link.call(deadline, "SCAN", cursor, "MATCH", pattern, "COUNT", scan_step).as_array(2);
        for (const Reply& key : page[1].as_array()) keys.push_back(key.as_string());
        cursor = page[0].as_string();
      });
      if (sweep.matches) std::erase_if(keys, std::not_fn(std::cref(sweep.matches)));
      Outcome erased = erase_keys(eraser, keys, sweep);
      if (erased.failed()) return erased;
      if (erased) removed_any = true;
    } while (cursor != "0");
  } catch (const LinkError& error) {
    return Outcome::failure(error.what());
  }
  return Outcome(removed_any);
}

Server::Server(const std::shared_ptr<Node>& node, const NodeSettings& settings)
    : Layer(std::make_shared<Breaker>(node, name_of(node->endpoint(), settings.access.role), settings.access.timeout,
                                      settings.reporter)),
      node_(node) {}

}  // namespace cachestore::detail::redis
