sources += files(
  'directory.cpp',
  'eviction.cpp',
  'expiry.cpp',
  'heap.cpp',
  'history.cpp',
  'index.cpp',
  'node.cpp',
  'reclamation.cpp',
  'regions.cpp',
  'shard.cpp',
  'table.cpp',
)
