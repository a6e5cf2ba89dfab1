#include "bench/servers/rig.hpp"

#include <fmt/format.h>
#include <hiredis.h>
#include <libmemcached/memcached.h>

#include <random>
#include <stdexcept>

namespace cachestore::bench {
namespace {

using namespace std::chrono_literals;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

class Hiredis final : public RawClient {
 public:
  explicit Hiredis(std::uint16_t port) : context_(redisConnect("127.0.0.1", port), redisFree) {
    require(context_ && context_->err == 0, "hiredis cannot connect");
  }

  std::string get(const std::string& key) override {
    return text_of(*checked(redisCommand(context_.get(), "GET %b", key.data(), key.size())));
  }

  std::vector<std::string> get_many(std::span<const std::string> keys) override {
    std::vector<const char*> words{"MGET"};
    for (const std::string& key : keys) words.push_back(key.c_str());
    const Reply reply =
        checked(redisCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), nullptr));
    std::vector<std::string> values;
    values.reserve(keys.size());
    for (const redisReply* element : std::span(reply->element, reply->elements)) values.push_back(text_of(*element));
    return values;
  }

  void set(const std::string& key, const std::string& value) override {
    checked(redisCommand(context_.get(), "SET %b %b EX 3600", key.data(), key.size(), value.data(), value.size()));
  }

 private:
  using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

  static Reply checked(void* raw) {
    Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
    require(reply && reply->type != REDIS_REPLY_ERROR, "a hiredis command failed");
    return reply;
  }

  static std::string text_of(const redisReply& reply) {
    return reply.type == REDIS_REPLY_NIL ? std::string() : std::string(reply.str, reply.len);
  }

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

class Libmemcached final : public RawClient {
 public:
  explicit Libmemcached(std::uint16_t port) {
    memcached_behavior_set(handle_.get(), MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
    memcached_server_add(handle_.get(), "127.0.0.1", port);
    require(memcached_success(memcached_version(handle_.get())), "libmemcached cannot connect");
  }

  std::string get(const std::string& key) override {
    std::size_t size = 0;
    std::uint32_t flags = 0;
    memcached_return_t status{};
    const std::unique_ptr<char, void (*)(void*)> bytes(
        memcached_get(handle_.get(), key.data(), key.size(), &size, &flags, &status), std::free);
    require(status == MEMCACHED_SUCCESS || status == MEMCACHED_NOTFOUND, "a libmemcached get failed");
    return bytes ? std::string(bytes.get(), size) : std::string();
  }

  std::vector<std::string> get_many(std::span<const std::string> keys) override {
    std::vector<const char*> names;
    std::vector<std::size_t> sizes;
    for (const std::string& key : keys) {
      names.push_back(key.data());
      sizes.push_back(key.size());
    }
    require(memcached_success(memcached_mget(handle_.get(), names.data(), sizes.data(), keys.size())), "mget failed");
    std::vector<std::string> values;
    values.reserve(keys.size());
    memcached_result_st result;
    memcached_result_create(handle_.get(), &result);
    for (memcached_return_t status{}; memcached_fetch_result(handle_.get(), &result, &status) != nullptr;) {
      values.emplace_back(memcached_result_value(&result), memcached_result_length(&result));
    }
    memcached_result_free(&result);
    return values;
  }

  void set(const std::string& key, const std::string& value) override {
    require(
        memcached_success(memcached_set(handle_.get(), key.data(), key.size(), value.data(), value.size(), 3600, 0)),
        "a libmemcached set failed");
  }

 private:
  std::unique_ptr<memcached_st, void (*)(memcached_st*)> handle_{memcached_create(nullptr), memcached_free};
};

}  // namespace

Rig redis_rig() {
  return {"Redis", "hiredis", std::make_unique<test::RedisServer>(),
          [](std::uint16_t port) { return std::make_unique<Hiredis>(port); }};
}

void on_each_server(const std::function<void(Rig&)>& run) {
  {
    Rig redis = redis_rig();
    run(redis);
  }
  Rig memcached{"memcached", "libmemcached", std::make_unique<test::MemcachedServer>(test::Arguments{"-m", "1024"}),
                [](std::uint16_t port) { return std::make_unique<Libmemcached>(port); }};
  run(memcached);
}

std::vector<std::string> numbered_keys(std::string_view prefix, std::size_t count) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (std::size_t i = 0; i < count; ++i) keys.push_back(fmt::format("{}:{:07}", prefix, i));
  return keys;
}

std::string noise(std::size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Dataset::Dataset(const Rig& rig, CacheStore& store, std::size_t count, std::size_t value_size)
    : keys(numbered_keys(fmt::format("v{}", value_size), count)),
      raw_keys(numbered_keys(fmt::format("raw-client:v{}", value_size), count)),
      value(noise(value_size)) {
  const auto raw = rig.connect(rig.server->port());
  for (std::size_t i = 0; i < count; ++i) {
    require(static_cast<bool>(store.write(keys[i], value, 1h)), "a write failed");
    raw->set(raw_keys[i], value);
  }
}

std::string fetch_hit(CacheStore& store, const std::string& key) {
  return store.fetch(key, 1h, []() -> std::string { throw std::runtime_error("a fetch missed"); });
}

Contender fetch_hits(std::string name, CacheStore& store, const Dataset& data, Load load) {
  return contender(std::move(name), load, [&](int thread) {
    return [&, thread](std::size_t call) { keep(fetch_hit(store, data.keys[data.pick(thread, call)])); };
  });
}

Contender raw_gets(const Rig& rig, std::uint16_t port, const Dataset& data, Load load) {
  return contender(rig.client_name + ", a connection a thread", load, [&, port](int thread) {
    return [&, thread, raw = rig.connect(port)](std::size_t call) {
      keep(raw->get(data.raw_keys[data.pick(thread, call)]));
    };
  });
}

}  // namespace cachestore::bench
