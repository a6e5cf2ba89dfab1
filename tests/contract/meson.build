# The suite sees only the public headers and Catch2, as it does when an outside backend builds it.
contract_suite = static_library(
  'contract_suite',
  files(
    'suite/batches_test.cpp',
    'suite/counters_test.cpp',
    'suite/expiry_test.cpp',
    'suite/fetch_test.cpp',
    'suite/fixture.cpp',
    'suite/invalidation_test.cpp',
    'suite/keys_test.cpp',
    'suite/one_load_test.cpp',
    'suite/patterns_test.cpp',
    'suite/raw_test.cpp',
    'suite/reports_test.cpp',
    'suite/rig.cpp',
    'suite/scopes_test.cpp',
    'suite/threads.cpp',
    'suite/values_test.cpp',
  ),
  include_directories: public_include,
  dependencies: catch2,
  override_options: ['optimization=0'],
)
contract_dep = declare_dependency(link_whole: contract_suite, include_directories: 'suite')

contract_test = executable('contract_test', 'rigs.cpp', dependencies: [contract_dep, test_dep])
servers = []
if get_option('memcached')
  servers += ['memcached', 'ring']
endif
if get_option('redis')
  servers += ['redis', 'cluster', 'sentinel', 'tls']
endif
rigs = ['memory']
foreach server : servers
  rigs += [server, server + '+local']
endforeach
foreach rig : rigs
  test('contract ' + rig, contract_test, env: {'CONTRACT_RIG': rig}, suite: 'contract', timeout: 300)
endforeach

example_backend_test = executable(
  'example_backend_test',
  '../../docs/examples/backend/map_rig.cpp',
  link_with: catch_main,
  dependencies: [contract_dep, catch2, cachestore_dep],
)
test('contract example backend', example_backend_test, suite: 'contract', timeout: 300)

if get_option('memcached') and get_option('redis')
  servers_test = executable(
    'servers_test',
    'other_clients_test.cpp',
    'processes_test.cpp',
    'retention_test.cpp',
    dependencies: test_dep,
    override_options: ['optimization=0'],
  )
  test('contract across processes', servers_test, suite: 'contract', timeout: 300)
endif
