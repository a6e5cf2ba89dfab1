#include "redis/reply.hpp"

#include <hiredis.h>

#include <concepts>
#include <new>

#include "redis/server_error.hpp"

namespace cachestore::detail::redis {
namespace {

/// hiredis moves all that it holds to the front of its buffer after every kilobyte of replies, so it gets little.
constexpr std::size_t feed_size = std::size_t{8} << 10;
constexpr std::size_t kept_buffer_size = std::size_t{2} << 20;
constexpr int max_depth = 8;

/// Finds the place of the value that `task` has read, and fills it. Null makes hiredis give up.
void* build(const redisReadTask* task, Reply::Type type, std::invocable<Reply&> auto fill) noexcept {
  try {
    auto* const reply = task->parent == nullptr ? static_cast<Reply*>(task->privdata)
                                                : &static_cast<Reply*>(task->parent->obj)->elements.emplace_back();
    reply->type = type;
    reply->elements.clear();
    fill(*reply);
    return reply;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Reply::Type type_of_text(int type) {
  if (type == REDIS_REPLY_ERROR) return Reply::Type::error;
  return type == REDIS_REPLY_STATUS ? Reply::Type::status : Reply::Type::string;
}

constexpr redisReplyObjectFunctions make_builders() {
  redisReplyObjectFunctions builders{};
  builders.createString = [](const redisReadTask* task, char* bytes, std::size_t size) {
    return build(task, type_of_text(task->type), [&](Reply& reply) { reply.text.assign(bytes, size); });
  };
  // The announced size is not trusted. Its type differs between versions of hiredis.
  builders.createArray = [](const redisReadTask* task, auto /*size*/) -> void* {
    int depth = 0;
    for (const redisReadTask* outer = task; outer != nullptr; outer = outer->parent) ++depth;
    return depth > max_depth ? nullptr : build(task, Reply::Type::array, [](Reply&) {});
  };
  builders.createInteger = [](const redisReadTask* task, long long value) {
    return build(task, Reply::Type::integer, [&](Reply& reply) { reply.integer = value; });
  };
  builders.createNil = [](const redisReadTask* task) { return build(task, Reply::Type::nil, [](Reply&) {}); };
  return builders;
}

constinit redisReplyObjectFunctions builders = make_builders();

}  // namespace

void throw_unexpected_reply() { throw LinkError("it sent a reply that does not fit the command"); }

void Reply::expect(Type wanted) const {
  if (type == wanted) return;
  if (type == Type::error) throw LinkError(explain_error(text));
  throw_unexpected_reply();
}

const std::string& Reply::as_string() const {
  expect(Type::string);
  return text;
}

std::int64_t Reply::as_integer() const {
  expect(Type::integer);
  return integer;
}

const std::vector<Reply>& Reply::as_array(std::size_t least_size) const {
  expect(Type::array);
  if (elements.size() < least_size) throw_unexpected_reply();
  return elements;
}

ReplyParser::ReplyParser() : reader_(nullptr, redisReaderFree) { reset(); }

void ReplyParser::reset() {
  reader_.reset(redisReaderCreateWithFunctions(&builders));
  if (!reader_) throw std::bad_alloc();
  reader_->privdata = &reply_;
  reader_->maxbuf = kept_buffer_size;
  reply_ = {};
}

Reply* ReplyParser::parse(std::string_view& input) {
  for (;;) {
    if (reader_->pos < reader_->len) {
      void* whole = nullptr;
      if (redisReaderGetReply(reader_.get(), &whole) != REDIS_OK || (whole != nullptr && whole != &reply_)) {
        throw LinkError("its answer is not in the Redis protocol; check the port, and the URL's scheme");
      }
      if (whole != nullptr) return &reply_;
    }
    if (input.empty()) return nullptr;
    const std::string_view piece = input.substr(0, feed_size);
    if (redisReaderFeed(reader_.get(), piece.data(), piece.size()) != REDIS_OK) throw std::bad_alloc();
    input.remove_prefix(piece.size());
  }
}

bool ReplyParser::has_leftovers() const { return reader_->pos < reader_->len || reader_->ridx >= 0; }

}  // namespace cachestore::detail::redis
