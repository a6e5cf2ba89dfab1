#include "memcached/handle.hpp"

#include <new>

namespace cachestore::detail::memcached {

void FreeHandle::operator()(memcached_st* handle) const {
  // Over TCP, freeing says "quit" first. That can block, and after a write that timed out it resends part of a value,
  // which the server would read as commands.
  handle->flags.use_udp = true;
  memcached_free(handle);
}

Handle make_handle() {
  Handle handle(memcached_create(nullptr));
  if (!handle) throw std::bad_alloc();
  return handle;
}

void add_server(memcached_st& handle, const Endpoint& server) {
  const memcached_return_t code = server.path.empty() ? memcached_server_add(&handle, server.host.c_str(), server.port)
                                                      : memcached_server_add_unix_socket(&handle, server.path.c_str());
  if (code != MEMCACHED_SUCCESS) throw std::bad_alloc();
}

}  // namespace cachestore::detail::memcached
