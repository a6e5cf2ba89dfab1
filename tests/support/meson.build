tests_include = include_directories('..')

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

if not get_option('tests')
  subdir_done()
endif

catch2 = dependency('catch2')

# Catch2's main is slow to compile, so it is built once and never optimised.
catch_main = static_library(
  'catch_main',
  'main.cpp',
  include_directories: tests_include,
  dependencies: catch2,
  override_options: ['optimization=0'],
)
# Optimising the tests' own code would double the time to build them. The library under test stays optimised.
test_dep = declare_dependency(
  compile_args: get_option('optimization') == '0' ? [] : ['-O0'],
  link_with: catch_main,
  include_directories: tests_include,
  dependencies: [catch2, internal_dep, support_dep],
)

# What build_tools.hpp and its users read.
build_settings = {
  'CXX': ' '.join(meson.get_compiler('cpp').cmd_array()),
  'SOURCE_ROOT': meson.project_source_root(),
  'BUILD_ROOT': meson.project_build_root(),
  'INSTALL_PREFIX': get_option('prefix'),
  'INSTALL_LIBDIR': get_option('libdir'),
}
