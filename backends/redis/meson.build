private_deps += [
  dependency('hiredis', version: '>= 0.14', include_type: 'system'),
  dependency('openssl', version: '>= 1.1.1'),
]

sources += files(
  'backend.cpp',
  'bell.cpp',
  'cluster.cpp',
  'cluster_sweep.cpp',
  'commands.cpp',
  'connection.cpp',
  'directory.cpp',
  'link.cpp',
  'node.cpp',
  'redis_store.cpp',
  'reply.cpp',
  'router.cpp',
  'scout.cpp',
  'scripts.cpp',
  'sentinel.cpp',
  'server_error.cpp',
  'session.cpp',
  'slots.cpp',
  'socket.cpp',
  'tls.cpp',
  'tracker.cpp',
)
