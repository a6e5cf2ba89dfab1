sources += files(
  'addresses.cpp',
  'backend.cpp',
  'client.cpp',
  'envelope.cpp',
  'handle.cpp',
  'key.cpp',
  'link.cpp',
  'memcached_store.cpp',
  'reader.cpp',
  'ring.cpp',
  'server.cpp',
  'watchdog.cpp',
  'writer.cpp',
)
private_deps += [dependency('libmemcached'), dependency('libcrypto')]
