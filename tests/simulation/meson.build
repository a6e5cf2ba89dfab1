simulation_lib = static_library(
  'simulation',
  files(
    'checker.cpp',
    'fiber.cpp',
    'link.cpp',
    'process.cpp',
    'scenario.cpp',
    'server.cpp',
    'simulation.cpp',
    'simulator.cpp',
    'verbs.cpp',
    'visit.cpp',
  ),
  include_directories: tests_include,
  dependencies: internal_dep,
)

test(
  'simulation',
  executable(
    'simulation_test',
    'races_test.cpp',
    'simulation_test.cpp',
    link_with: simulation_lib,
    dependencies: test_dep,
    override_options: ['optimization=0'],
  ),
  timeout: 300,
)

# For long runs, and to replay a seed.
executable(
  'simulate',
  'main.cpp',
  include_directories: tests_include,
  link_with: simulation_lib,
  dependencies: [internal_dep, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'],
  build_by_default: false,
)
