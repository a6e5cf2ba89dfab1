if not (get_option('memcached') and get_option('redis'))
  subdir_done()
endif

faults_test = executable(
  'faults_test',
  files(
    'loader_test.cpp',
    'local_tier_test.cpp',
    'outage_test.cpp',
    'process_test.cpp',
    'refusal_test.cpp',
    'replay_test.cpp',
    'round_trip_test.cpp',
    'stage.cpp',
  ),
  dependencies: test_dep,
)
test('faults', faults_test, timeout: 600)
