#include "support/servers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>

namespace cachestore::test {
namespace {

/// One request on a new connection, and its reply piece by piece.
class Conversation {
 public:
  Conversation(std::uint16_t port, std::string_view request) : socket_(connect_to(port)) {
    if (!socket_) throw std::runtime_error(fmt::format("no server listens on port {}", port));
    const timeval limit{.tv_sec = patience.count(), .tv_usec = 0};
    checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "setsockopt");
    while (!request.empty()) {
      const auto sent = TEMP_FAILURE_RETRY(::send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL));
      request.remove_prefix(checked(static_cast<int>(sent), "send"));
    }
  }

  /// The bytes before the next `ending`, which is dropped.
  std::string until(std::string_view ending, std::size_t at_least = 0) {
    std::size_t end = 0;
    while ((end = unread_.find(ending, at_least)) == std::string::npos) receive();
    std::string piece = unread_.substr(0, end);
    unread_.erase(0, end + ending.size());
    return piece;
  }

 private:
  void receive() {
    std::array<char, 65536> block{};
    const auto size = TEMP_FAILURE_RETRY(::recv(socket_.get(), block.data(), block.size(), 0));
    if (size <= 0) throw std::runtime_error("the server's reply ended early: " + unread_);
    unread_.append(block.data(), static_cast<std::size_t>(size));
  }

  Descriptor socket_;
  std::string unread_;
};

std::string redis_request(const Arguments& words) {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return request;
}

RedisReply read_redis_reply(Conversation& conversation) {
  const std::string line = conversation.until("\r\n");
  RedisReply reply{.type = line.at(0), .text = line.substr(1)};
  if (reply.type != '$' && reply.type != '*') return reply;
  const long size = std::stol(std::exchange(reply.text, ""));
  reply.nil = size < 0;
  if (reply.type == '$' && !reply.nil) reply.text = conversation.until("\r\n", size);
  for (long i = 0; reply.type == '*' && i < size; ++i) reply.elements.push_back(read_redis_reply(conversation));
  return reply;
}

void expect(const std::string& reply, std::string_view wanted) {
  if (reply != wanted) throw std::runtime_error("the server answered " + reply);
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '%';
    bytes += escaped ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16)) : text[i];
    if (escaped) i += 2;
  }
  return bytes;
}

}  // namespace

std::string Server::url_at(std::uint16_t port) const { return fmt::format("{}://127.0.0.1:{}", scheme_, port); }

void Server::start(Arguments arguments, const Arguments& extra) {
  arguments_ = std::move(arguments);
  arguments_.insert(arguments_.end(), extra.begin(), extra.end());
  restart();
}

void Server::restart() {
  Process& started = process_.emplace(Command{.arguments = arguments_, .directory = directory_.path()});
  if (!eventually([&] { return !started.running() || connect_to(port()); }) || !started.running()) {
    throw std::runtime_error(fmt::format("{} did not start: {}{}", arguments_[0], started.out(), started.err()));
  }
}

RedisServer::RedisServer(const Arguments& extra) : Server("redis") {
  if (const auto option = std::ranges::find(extra, "--requirepass"); option != extra.end()) password_ = option[1];
  Arguments arguments{"redis-server", "--port", std::to_string(port()), "--bind", "127.0.0.1", "--save", ""};
  const bool has_file = !extra.empty() && !extra[0].starts_with("--");
  if (has_file) arguments.insert(arguments.begin() + 1, extra[0]);
  start(std::move(arguments), Arguments(extra.begin() + (has_file ? 1 : 0), extra.end()));
}

RedisReply RedisServer::command(const Arguments& words, int database) {
  std::vector<std::string> requests;
  if (!password_.empty()) requests.push_back(redis_request({"AUTH", password_}));
  if (database != 0) requests.push_back(redis_request({"SELECT", std::to_string(database)}));
  requests.push_back(redis_request(words));
  Conversation conversation(port(), fmt::to_string(fmt::join(requests, "")));
  for (std::size_t i = 1; i < requests.size(); ++i) read_redis_reply(conversation);
  return read_redis_reply(conversation);
}

void RedisServer::set(const std::string& key, const std::string& bytes) {
  expect(command({"SET", key, bytes}).text, "OK");
}

std::optional<std::string> RedisServer::get(const std::string& key) {
  RedisReply reply = command({"GET", key});
  if (reply.type != '$') throw std::runtime_error("the server answered " + reply.text);
  return reply.nil ? std::nullopt : std::optional(std::move(reply.text));
}

bool RedisServer::erase(const std::string& key) { return command({"DEL", key}).text == "1"; }

std::vector<std::string> RedisServer::keys() {
  std::vector<std::string> names;
  for (RedisReply& name : command({"KEYS", "*"}).elements) names.push_back(std::move(name.text));
  return names;
}

void RedisServer::flush() { expect(command({"FLUSHALL"}).text, "OK"); }

MemcachedServer::MemcachedServer(const Arguments& extra) : Server("memcached") {
  // It refuses to run as root without -u, and ignores -u otherwise.
  start({"memcached", "-u", "root", "-l", "127.0.0.1", "-p", std::to_string(port())}, extra);
}

std::string MemcachedServer::command(const std::string& request) {
  // The no-op's answer marks the end of the reply.
  Conversation conversation(port(), request + "\r\nmn\r\n");
  return conversation.until("MN\r\n");
}

std::uint64_t MemcachedServer::stat(const std::string& name) {
  Conversation conversation(port(), "stats\r\n");
  conversation.until(fmt::format("STAT {} ", name));
  return std::stoull(conversation.until("\r\n"));
}

void MemcachedServer::set(const std::string& key, const std::string& bytes) {
  expect(command(fmt::format("set {} 0 0 {}\r\n{}", key, bytes.size(), bytes)), "STORED\r\n");
}

std::optional<std::string> MemcachedServer::get(const std::string& key) {
  Conversation conversation(port(), fmt::format("get {}\r\n", key));
  const std::string line = conversation.until("\r\n");
  if (line == "END") return std::nullopt;
  return conversation.until("\r\n", std::stoul(line.substr(line.rfind(' '))));
}

bool MemcachedServer::erase(const std::string& key) { return command("delete " + key) == "DELETED\r\n"; }

std::vector<std::string> MemcachedServer::keys() {
  // The crawler says BUSY while it does its own round. Walking the hash table misses no item that moves between lists.
  std::vector<std::string> names;
  const bool listed = eventually([&] {
    Conversation conversation(port(), "lru_crawler metadump hash\r\n");
    std::string line;
    while ((line = conversation.until("\n")).starts_with("key=")) {
      names.push_back(percent_decoded(line.substr(4, line.find(' ') - 4)));
    }
    return line.starts_with("END");
  });
  if (!listed) throw std::runtime_error("memcached does not list its keys");
  return names;
}

void MemcachedServer::flush() { expect(command("flush_all"), "OK\r\n"); }

}  // namespace cachestore::test
