test('config', executable('config_test', 'units_test.cpp', 'url_test.cpp', dependencies: test_dep))
