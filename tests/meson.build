subdir('support')

if get_option('tests')
  subdir('unit')
  subdir('table')
  subdir('contract')
  subdir('redis')
  subdir('memcached')
  subdir('faults')
  subdir('simulation')
endif

if get_option('benchmarks')
  subdir('bench')
endif
