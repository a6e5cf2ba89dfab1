sources += files(
  'directory.cpp',
  'eviction.cpp',
  'expiry.cpp',
  'history.cpp',
  'index.cpp',
  'node.cpp',
  'reclamation.cpp',
  'shard.cpp',
  'table.cpp',
)
