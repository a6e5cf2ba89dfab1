subdir('memory')
subdir('null')
if get_option('memcached')
  subdir('memcached')
endif
if get_option('redis')
  subdir('redis')
endif
