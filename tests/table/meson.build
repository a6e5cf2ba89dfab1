test(
  'table',
  executable(
    'table_tests',
    files(
      'bounds_test.cpp',
      'eviction_test.cpp',
      'expiry_test.cpp',
      'heap_test.cpp',
      'map_test.cpp',
      'pledge_test.cpp',
      'threads_test.cpp',
    ),
    dependencies: test_dep,
  ),
  timeout: 300,
)
