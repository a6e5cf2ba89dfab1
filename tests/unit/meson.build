test('config', executable('config_test', 'units_test.cpp', 'url_test.cpp', dependencies: test_dep))
test(
  'prometheus',
  executable('prometheus_test', 'prometheus_test.cpp', dependencies: [test_dep, dependency('prometheus-cpp-core')]),
)
test(
  'values',
  executable(
    'values_test',
    'api_test.cpp',
    'codec_test.cpp',
    'json_test.cpp',
    'msgpack_test.cpp',
    'memory_store_test.cpp',
    'null_store_test.cpp',
    dependencies: test_dep,
    override_options: ['optimization=0'],
  ),
)
test(
  'patterns',
  executable(
    'patterns_test',
    'memoize_test.cpp',
    'read_through_test.cpp',
    dependencies: test_dep,
    override_options: ['optimization=0'],
  ),
)
test(
  'format',
  executable(
    'format_test',
    'entry_test.cpp',
    'glob_test.cpp',
    dependencies: test_dep,
    override_options: ['optimization=0'],
  ),
)
