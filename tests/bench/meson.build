# Each directory adds its own.
bench_sources = files('harness.cpp', 'main.cpp')
bench_deps = [cachestore_dep, support_dep, dependency('CLI11', include_type: 'system')]

subdir('memory')
subdir('servers')

executable('bench', bench_sources, dependencies: bench_deps)
