#include "redis/commands.hpp"

#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

using Kind = Operation::Kind;
using Type = Reply::Type;

/// A command that ends in SET's options for the operation's lifetime.
template <Argument... Arguments>
void add_with_lifetime(Request& request, const Operation& operation, const Arguments&... arguments) {
  if (operation.ttl >= never) {
    request.command(arguments...);
  } else {
    request.command(arguments..., "PX", std::max(operation.ttl, Millis(1)).count());
  }
}

void add_script(Request& request, const Operation& operation, const Script& script, bool by_digest) {
  const std::string_view eval = by_digest ? "EVALSHA" : "EVAL";
  const std::string_view code = by_digest ? script.digest : script.body;
  if (operation.kind == Kind::increment) {
    add_with_lifetime(request, operation, eval, code, 1, operation.key, operation.value,
                      operation.now.time_since_epoch().count(), static_cast<std::uint32_t>(operation.amount),
                      operation.amount >> 32);
  } else if (operation.kind == Kind::put) {
    add_with_lifetime(request, operation, eval, code, 1, operation.key, operation.expected, "SET", operation.value);
  } else {
    request.command(eval, code, 1, operation.key, operation.expected, "UNLINK");
  }
}

Status take_bytes(Operation& operation, Reply& reply) {
  reply.expect(Type::string);
  operation.bytes.swap(reply.text);
  return Status::done;
}

Status status_of(Operation& operation, Reply& reply) {
  if (operation.kind == Kind::get) return reply.is(Type::nil) ? Status::absent : take_bytes(operation, reply);
  if (reply.is(Type::nil) && (operation.condition != Condition::none || operation.kind == Kind::increment)) {
    return Status::conflict;
  }
  if (operation.kind == Kind::increment) return take_bytes(operation, reply);
  if (operation.kind != Kind::erase) {
    reply.expect(Type::status);
    return Status::done;
  }
  const bool existed = reply.as_integer() != 0;
  if (operation.condition == Condition::absent) return existed ? Status::conflict : Status::done;
  return existed ? Status::done : Status::absent;
}

}  // namespace

const Script* script_for(const Operation& operation) {
  if (operation.kind == Kind::increment) return &increment_script();
  if (operation.kind == Kind::get || operation.kind == Kind::ping) return nullptr;
  if (operation.condition == Condition::none || operation.condition == Condition::absent) return nullptr;
  return &conditional_script(operation.condition);
}

void add_command(Request& request, const Operation& operation, bool by_digest) {
  const bool if_absent = operation.condition == Condition::absent;
  if (operation.kind == Kind::get) {
    request.command("GET", operation.key);
  } else if (const Script* const script = script_for(operation)) {
    add_script(request, operation, *script, by_digest);
  } else if (operation.kind == Kind::ping) {
    request.command("PING");
  } else if (operation.kind == Kind::erase) {
    request.command(if_absent ? "EXISTS" : "UNLINK", operation.key);
  } else if (if_absent) {
    add_with_lifetime(request, operation, "SET", operation.key, operation.value, "NX");
  } else {
    add_with_lifetime(request, operation, "SET", operation.key, operation.value);
  }
}

bool take_reply(Operation& operation, Reply& reply) {
  if (!reply.is(Type::error)) {
    operation.status = status_of(operation, reply);
  } else if (is_error(reply.text, "WRONGTYPE")) {
    operation.status = operation.kind == Kind::get ? Status::foreign : Status::conflict;
  } else {
    return false;
  }
  return true;
}

}  // namespace cachestore::detail::redis
