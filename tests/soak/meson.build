executable(
  'soak',
  files('ledger.cpp', 'main.cpp', 'supervisor.cpp', 'workload.cpp'),
  dependencies: [internal_dep, support_dep, dependency('CLI11', include_type: 'system')],
)
