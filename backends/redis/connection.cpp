#include "redis/connection.hpp"

#include <algorithm>

#include "layers/layer.hpp"
#include "redis/commands.hpp"
#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

/// MGET is cheaper for the server than as many GETs, but its misses cost a second round trip.
constexpr std::size_t longest_run_of_gets = 64;

/// The gets that go as one MGET. Only those at the batch's end can, as they may have to be asked again.
std::size_t mget_size(Batch batch) {
  const auto is_get = [](const Operation* operation) { return operation->kind == Operation::Kind::get; };
  const auto run = static_cast<std::size_t>(std::find_if_not(batch.rbegin(), batch.rend(), is_get) - batch.rbegin());
  return run > longest_run_of_gets ? run : 0;
}

bool is_redirection(std::string_view error) {
  return is_error(error, "MOVED") || is_error(error, "ASK") || is_error(error, "TRYAGAIN");
}

}  // namespace

Connection::Ending RedisConnection::guard(Deadline deadline, std::invocable auto talk, std::string& error) {
  Ending ending = Ending::broken;
  try {
    if (!session_) session_.emplace(endpoint_, access_, Patience{deadline, &cancelled_});
    talk();
    if (!session_->finish()) throw_unexpected_reply();
    return is_spoilt_ ? Ending::broken : Ending::clean;
  } catch (const LinkError& failure) {
    if (failure.kind() == LinkError::Kind::closed && session_ && !session_->was_answered()) ending = Ending::closed;
    error = blame(endpoint_, access_.role, failure.what());
  } catch (const std::exception& failure) {
    error = blame(endpoint_, access_.role, failure.what());
  }
  return ending;
}

Connection::Ending RedisConnection::converse(Deadline deadline, const Talk& talk, std::string& error) {
  return guard(deadline, [&] { talk(*session_, deadline); }, error);
}

Connection::Ending RedisConnection::exchange(Batch batch, Deadline deadline) {
  if (batch.empty()) return Ending::clean;
  settled_ = 0;
  bool is_complete = false;
  std::string error;
  const auto talk = [&] {
    run(batch, deadline);
    is_complete = true;
  };
  const Ending ending = guard(deadline, talk, error);
  if (error.empty()) return ending;
  // With a reply too many, there is no telling which operation each one answered.
  fail_all(batch.subspan(is_complete ? 0 : settled_), error);
  return ending == Ending::closed && settled_ != 0 ? Ending::broken : ending;
}

// A script goes by its digest only as the batch's last command. Anywhere else, the commands behind it would have
// overtaken it by the time that NOSCRIPT arrived.
void RedisConnection::run(Batch batch, Deadline deadline) {
  const Batch gets = batch.last(access_.role == Role::cluster_node ? 0 : mget_size(batch));
  const Batch singles = batch.first(batch.size() - gets.size());
  Operation& last = *batch.back();
  const Script* const last_script = last.revision == asking ? nullptr : script_for(last);
  const bool by_digest = last_script != nullptr && is_cached(last_script);

  for (Operation* const& operation : singles) {
    if (operation->revision == asking) request_.command("ASKING");
    add_command(request_, *operation, by_digest && &operation == &batch.back());
  }
  if (!gets.empty()) add_multi_key("MGET", gets);
  send(deadline);

  for (Operation* operation : singles.first(singles.size() - (by_digest ? 1 : 0))) receive_result(*operation);
  if (!gets.empty()) {
    receive_mget(gets);
  } else if (by_digest) {
    Reply& reply = session_->receive();
    if (reply.is(Reply::Type::error) && is_error(reply.text, "NOSCRIPT")) return resend(batch.last(1));
    settle(last, reply);
  } else if (last_script != nullptr) {
    cached_scripts_.push_back(last_script);
  }
}

void RedisConnection::receive_result(Operation& operation) {
  if (operation.revision == asking) {
    // Without ASKING the command is sent back, and was not run.
    if (Reply& reply = session_->receive(); reply.is(Reply::Type::error)) {
      settle(operation, reply);
      session_->receive();
      return;
    }
  }
  settle(operation, session_->receive());
}

void RedisConnection::receive_mget(Batch gets) {
  Reply& reply = session_->receive();
  // One forbidden key refuses the whole command.
  if (reply.is(Reply::Type::error)) return resend(gets);
  if (reply.as_array().size() != gets.size()) throw_unexpected_reply();
  std::vector<Operation*> misses;
  for (std::size_t i = 0; i < gets.size(); ++i) {
    settle(*gets[i], reply.elements[i]);
    if (gets[i]->status == Status::absent) misses.push_back(gets[i]);
  }
  if (!misses.empty()) find_foreign(misses);
}

// MGET answers nil for a key of another type too. A value that has arrived since is ignored, to keep the reads' order.
void RedisConnection::find_foreign(Batch gets) {
  add_multi_key("EXISTS", gets);
  send(session_->deadline());
  if (const Reply& found = session_->receive(); found.is(Reply::Type::integer) && found.integer == 0) return;

  for (const Operation* get : gets) request_.command("GET", get->key);
  send(session_->deadline());
  for (Operation* get : gets) {
    const Reply& reply = session_->receive();
    if (reply.is(Reply::Type::error) && is_error(reply.text, "WRONGTYPE")) get->status = Status::foreign;
  }
}

/// Sends, in their plain form, operations that the server is known not to have run.
void RedisConnection::resend(Batch batch) {
  for (const Operation* operation : batch) add_command(request_, *operation, false);
  send(session_->deadline());
  for (Operation* operation : batch) settle(*operation, session_->receive());
}

void RedisConnection::send(Deadline deadline) {
  session_->send(request_, deadline);
  request_.clear();
}

void RedisConnection::add_multi_key(std::string_view command, Batch batch) {
  request_.begin(1 + batch.size());
  request_.add(command);
  for (const Operation* operation : batch) request_.add(operation->key);
}

void RedisConnection::settle(Operation& operation, Reply& reply) {
  if (!take_reply(operation, reply)) {
    if (access_.role == Role::cluster_node && is_redirection(reply.text)) {
      operation.fail(reply.text, Status::refused);
    } else {
      const bool outage = is_outage(reply.text);
      // The server hangs up after a protocol error.
      is_spoilt_ = is_spoilt_ || outage || is_error(reply.text, "ERR Protocol");
      operation.fail(blame(endpoint_, access_.role, explain_error(reply.text)),
                     outage ? Status::failed : Status::refused);
    }
  }
  ++settled_;
}

bool RedisConnection::is_cached(const Script* script) const {
  return std::ranges::find(cached_scripts_, script) != cached_scripts_.end();
}

}  // namespace cachestore::detail::redis
