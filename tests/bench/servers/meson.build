bench_sources += files('calls.cpp', 'coherence.cpp', 'combining.cpp', 'rig.cpp')
bench_deps += [dependency('hiredis', include_type: 'system'), dependency('libmemcached', include_type: 'system')]
