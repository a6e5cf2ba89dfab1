test(
  'docs',
  executable('docs_test', 'snippets_test.cpp', dependencies: test_dep),
  env: build_settings,
  depends: cachestore_lib,
  suite: 'slow',
  timeout: 1200,
)
