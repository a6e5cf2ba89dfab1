test('config', executable('config_test', 'units_test.cpp', 'url_test.cpp', dependencies: test_dep))
test(
  'prometheus',
  executable('prometheus_test', 'prometheus_test.cpp', dependencies: [test_dep, dependency('prometheus-cpp-core')]),
)
