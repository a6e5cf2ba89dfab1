# These need the shared and the static library, which is the default.
if get_option('default_library') == 'both'
  test(
    'packaging',
    executable('packaging_test', 'packaging_test.cpp', dependencies: test_dep),
    env: build_settings,
    depends: [cachestore_lib.get_shared_lib(), cachestore_lib.get_static_lib(), cachestore_command],
    suite: 'slow',
    priority: 10,
    timeout: 1200,
  )
endif
