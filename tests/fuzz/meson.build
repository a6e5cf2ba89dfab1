if get_option('tests')
  test(
    'properties',
    executable(
      'properties_test',
      files('entry.cpp', 'glob.cpp', 'properties_test.cpp', 'units.cpp', 'url.cpp'),
      cpp_args: '-DCACHESTORE_DICTIONARIES="@0@"'.format(meson.current_source_dir()),
      dependencies: test_dep,
    ),
    timeout: 300,
  )
endif

if get_option('fuzz')
  # Each fuzzer compiles only the code that it tests.
  fuzzed = {
    'entry': ['entry/codecs', 'entry/compression', 'entry/documents', 'entry/entry'],
    'glob': ['entry/glob'],
    'units': ['config/units'],
    'url': ['config/client', 'config/units', 'config/url', 'config/url_query', 'config/url_syntax'],
  }
  foreach target, parts : fuzzed
    fuzzer_sources = files('fuzzer.cpp', target + '.cpp')
    foreach part : parts
      fuzzer_sources += files('../../src' / part + '.cpp')
    endforeach
    executable(
      'fuzz_' + target,
      fuzzer_sources,
      include_directories: [private_include, tests_include],
      dependencies: private_deps,
      cpp_args: private_args + ['-fsanitize=fuzzer-no-link', '-DCACHESTORE_PROPERTY=check_' + target],
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif
