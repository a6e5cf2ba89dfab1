tests_include = include_directories('..')
catch2 = dependency('catch2')

# Catch2's main is slow to compile, so it is built once and never optimised.
catch_main = static_library(
  'catch_main',
  'main.cpp',
  include_directories: tests_include,
  dependencies: catch2,
  override_options: ['optimization=0'],
)
test_dep = declare_dependency(
  link_with: catch_main,
  include_directories: tests_include,
  dependencies: [catch2, internal_dep],
)
