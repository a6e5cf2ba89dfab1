if not get_option('memcached')
  subdir_done()
endif

memcached_test = executable(
  'memcached_test',
  files('clear_test.cpp', 'connection_test.cpp', 'format_test.cpp', 'operations_test.cpp', 'ring_test.cpp'),
  dependencies: test_dep,
)
test('memcached', memcached_test, timeout: 300)
