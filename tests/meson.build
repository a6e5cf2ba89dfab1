subdir('support')

if get_option('tests')
  subdir('unit')
  subdir('table')
  subdir('contract')
  subdir('redis')
  subdir('memcached')
  subdir('faults')
  subdir('simulation')
  subdir('soak')
  subdir('cli')
  subdir('docs')
  subdir('consumer')
endif

if get_option('benchmarks')
  subdir('bench')
endif

if get_option('tests') or get_option('fuzz')
  subdir('fuzz')
endif
