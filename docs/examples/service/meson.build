articles = static_library('articles', 'articles.cpp', dependencies: [cachestore_dep, dependency('nlohmann_json')])
httplib = dependency('cpp-httplib')

service = executable(
  'service',
  'main.cpp',
  'postgres.cpp',
  link_with: articles,
  dependencies: [cachestore_dep, httplib, dependency('libpq'), dependency('prometheus-cpp-core')],
)

if get_option('tests')
  test(
    'example',
    executable('example_test', 'articles_test.cpp', 'service_test.cpp', link_with: articles, dependencies: [test_dep, httplib]),
    env: {'RUN': meson.current_source_dir() / 'run', 'SERVICE': service.full_path()},
    depends: service,
    suite: 'slow',
    timeout: 300,
  )
endif
