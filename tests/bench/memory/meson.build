bench_sources += files('footprint.cpp', 'hit_ratio.cpp', 'patterns.cpp', 'speed.cpp')
bench_deps += [
  dependency('rocksdb', include_type: 'system'),
  dependency('absl_flat_hash_map', include_type: 'system'),
  dependency('nlohmann_json'),
]
