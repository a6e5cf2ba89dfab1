tests_include = include_directories('..')
catch2 = dependency('catch2')

# Servers, processes and the fault proxy. Free of Catch2, so that benchmarks can use them.
support_lib = static_library(
  'support',
  files('fault_proxy.cpp', 'process.cpp', 'proxy_link.cpp', 'redis_topologies.cpp', 'servers.cpp', 'socket.cpp'),
  include_directories: tests_include,
  dependencies: [dependency('threads'), dependency('fmt')],
)
support_dep = declare_dependency(
  link_with: support_lib,
  include_directories: tests_include,
  dependencies: [dependency('threads'), dependency('fmt')],
)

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
  dependencies: [catch2, internal_dep, support_dep],
)
