#include "memcached/client.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "memcached/key.hpp"

namespace cachestore::detail::memcached {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20;
constexpr Write no_op{.verb = Write::Verb::erase, .key = unused_key};

std::size_t digits(std::uint64_t number) { return fmt::format_int(number).size(); }

/// Without the word "noreply".
std::size_t request_size(const Write& write) {
  using namespace std::string_view_literals;
  if (write.verb == Write::Verb::erase) return "delete \r\n"sv.size() + write.key.size();
  return "set    \r\n\r\n"sv.size() + write.key.size() + digits(write.flags) + digits(write.expiry) +
         digits(write.bytes.size()) + (write.verb == Write::Verb::cas ? 1 + digits(write.cas) : 0) + write.bytes.size();
}

bool means_closed(memcached_return_t code, int system_error) {
  if (system_error != 0) return system_error == ECONNRESET || system_error == EPIPE;
  return code == MEMCACHED_CONNECTION_FAILURE || code == MEMCACHED_WRITE_FAILURE;
}

}  // namespace

Client::Client(const Endpoint& server, Millis timeout, Watchdog& watchdog)
    : timeout_(timeout), leash_(watchdog, *handle_) {
  memcached_behavior_set(handle_.get(), MEMCACHED_BEHAVIOR_SUPPORT_CAS, 1);
  memcached_behavior_set(handle_.get(), MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
  add_server(*handle_, server);
}

void Client::set_deadline(Deadline deadline) {
  deadline_ = deadline;
  moved_ = 0;
}

void Client::get(std::span<const std::string_view> keys, std::vector<Item>& items) {
  // A get tries to connect once for each key, and its later tries hide why the first failed.
  if (answers_ == 0 && posted_ == 0) post(no_op);
  key_starts_.clear();
  key_sizes_.clear();
  std::size_t size = std::string_view("gets\r\n").size();
  for (const std::string_view key : keys) {
    key_starts_.push_back(key.data());
    key_sizes_.push_back(key.size());
    size += 1 + key.size();
  }
  prepare_to_await(size);
  const memcached_return_t code = memcached_mget(handle_.get(), key_starts_.data(), key_sizes_.data(), keys.size());
  if (code != MEMCACHED_SUCCESS) fail(code);
  items.clear();
  items.resize(keys.size());
  receive(keys, items);
}

// The server answers in the order of the request, and leaves out what it does not hold.
void Client::receive(std::span<const std::string_view> keys, std::vector<Item>& items) {
  memcached_result_st* const result = &handle_->result;
  // While this is 0, libmemcached reports every error as a miss.
  result->count = 1;
  memcached_return_t code = MEMCACHED_SUCCESS;
  std::size_t next = 0;
  while (memcached_fetch_result(handle_.get(), result, &code) != nullptr) {
    const std::string_view key(memcached_result_key_value(result), memcached_result_key_length(result));
    while (next < keys.size() && keys[next] != key) ++next;
    if (next == keys.size()) fail(MEMCACHED_PROTOCOL_ERROR);
    Item& item = items[next++];
    item.cas = memcached_result_cas(result);
    if (item.cas == 0) throw LinkError("it has CAS ids turned off; start memcached without -C", false);
    item.flags = memcached_result_flags(result);
    item.bytes.assign(memcached_result_value(result), memcached_result_length(result));
    count_progress(item.bytes.size());
  }
  if (code != MEMCACHED_END) fail(code);
  ++answers_;
}

Reply Client::send(const Write& write) {
  prepare_to_await(request_size(write));
  const memcached_return_t code = submit(write, true);
  const Reply reply = [&] {
    switch (code) {
      case MEMCACHED_SUCCESS: return Reply::applied;
      case MEMCACHED_NOTSTORED:
      case MEMCACHED_DATA_EXISTS:
      case MEMCACHED_NOTFOUND: return Reply::unmet;
      case MEMCACHED_E2BIG: return Reply::too_large;
      case MEMCACHED_SERVER_MEMORY_ALLOCATION_FAILURE: return Reply::out_of_memory;
      default: fail(code);
    }
  }();
  ++answers_;
  count_progress(write.bytes.size());
  return reply;
}

void Client::post(const Write& write) {
  start_request();
  const memcached_return_t code = submit(write, false);
  if (code != MEMCACHED_SUCCESS && code != MEMCACHED_BUFFERED) fail(code);
  posted_ += request_size(write) + std::string_view(" noreply").size();
  count_progress(write.bytes.size());
}

void Client::start_request() {
  if (!leash_.limit_to(deadline_)) fail(MEMCACHED_TIMEOUT);
}

// A request that ends exactly where libmemcached's buffer does is sent with MSG_MORE, and the kernel then holds it
// back for 200 ms. So a long one starts on an empty buffer, and is moved off that boundary.
void Client::prepare_to_await(std::size_t request_size) {
  start_request();
  if (posted_ + request_size >= MEMCACHED_MAX_BUFFER) {
    const memcached_return_t code = posted_ > 0 ? memcached_flush_buffers(handle_.get()) : MEMCACHED_SUCCESS;
    if (code != MEMCACHED_SUCCESS) fail(code);
    if (request_size % MEMCACHED_MAX_BUFFER == 0) post(no_op);
  }
  posted_ = 0;
}

memcached_return_t Client::submit(const Write& write, bool wants_reply) {
  memcached_st* const handle = handle_.get();
  // Set directly, as memcached_behavior_set would close the connection.
  handle->flags.reply = wants_reply;
  handle->flags.buffer_requests = !wants_reply;
  // A second check of what `wire_key` ensures. Reads go without: it would take a tenth of their time.
  handle->flags.verify_key = true;
  const auto [verb, key, bytes, flags, expiry, cas] = write;
  memcached_return_t code = MEMCACHED_FAILURE;
  switch (verb) {
    case Write::Verb::set:
      code = memcached_set(handle, key.data(), key.size(), bytes.data(), bytes.size(), expiry, flags);
      break;
    case Write::Verb::add:
      code = memcached_add(handle, key.data(), key.size(), bytes.data(), bytes.size(), expiry, flags);
      break;
    case Write::Verb::cas:
      code = memcached_cas(handle, key.data(), key.size(), bytes.data(), bytes.size(), expiry, flags, cas);
      break;
    case Write::Verb::erase: code = memcached_delete(handle, key.data(), key.size(), 0); break;
  }
  handle->flags.reply = true;
  handle->flags.buffer_requests = false;
  handle->flags.verify_key = false;
  return code;
}

void Client::count_progress(std::size_t bytes) {
  moved_ += bytes;
  if (moved_ < megabyte) return;
  set_deadline(std::max(deadline_, after(std::chrono::steady_clock::now(), timeout_)));
  start_request();
}

void Client::fail(memcached_return_t code) const {
  if (code == MEMCACHED_TIMEOUT || std::chrono::steady_clock::now() >= deadline_) throw LinkError("timed out", false);
  const int system_error = memcached_last_error_errno(handle_.get());
  // A failed send shows only as a general code, with the cause among the handle's errors.
  const bool general = code == MEMCACHED_FAILURE || code == MEMCACHED_SOME_ERRORS;
  if (means_closed(general ? MEMCACHED_WRITE_FAILURE : code, system_error)) {
    throw LinkError(answers_ > 0 ? "it closed the connection"
                                 : "it closed a new connection, as memcached does when it has too many clients (-c) or "
                                   "requires SASL or TLS, which are not supported",
                    true);
  }
  if (system_error != 0) throw LinkError(std::generic_category().message(system_error), false);
  switch (code) {
    case MEMCACHED_ERROR:
      throw LinkError("it answered ERROR, as memcached does when it has too many clients (-c)", false);
    case MEMCACHED_CLIENT_ERROR:
      throw LinkError("it refused a request, as memcached does when it requires a password, which is not supported",
                      false);
    case MEMCACHED_SERVER_MEMORY_ALLOCATION_FAILURE: throw LinkError("it is out of memory", false);
    case MEMCACHED_PROTOCOL_ERROR:
    case MEMCACHED_UNKNOWN_READ_FAILURE: throw LinkError("its answer is not in memcached's text protocol", false);
    default: throw LinkError(memcached_strerror(handle_.get(), code), false);
  }
}

}  // namespace cachestore::detail::memcached
