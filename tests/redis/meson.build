if not get_option('redis')
  subdir_done()
endif

redis_tests = executable(
  'redis_tests',
  files(
    'cluster_test.cpp',
    'connection_test.cpp',
    'operations_test.cpp',
    'resolver_test.cpp',
    'rig.cpp',
    'sentinel_test.cpp',
    'store_test.cpp',
    'tls_test.cpp',
    'tracking_test.cpp',
  ),
  cpp_args: '-DREDIS_PAGE="@0@"'.format(meson.project_source_root() / 'docs/redis.md'),
  link_args: '-Wl,--wrap=getaddrinfo',
  dependencies: test_dep,
)

# The parts mostly wait for servers, so they run side by side.
foreach part : ['operations', 'connection', 'tracking', 'tls', 'sentinel', 'cluster', 'store', 'load']
  test('redis ' + part, redis_tests, args: '[@0@]'.format(part), timeout: 300)
endforeach
