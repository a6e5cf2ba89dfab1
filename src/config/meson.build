sources += files('client.cpp', 'units.cpp', 'url.cpp', 'url_query.cpp', 'url_syntax.cpp')

built = configuration_data()
foreach backend, store : {'memcached': 'MemcachedStore', 'redis': 'RedisStore'}
  written = run_command('grep', '-rq', store + '::' + store, meson.project_source_root() / 'backends', check: false)
  built.set10('CACHESTORE_WITH_' + backend.to_upper(), get_option(backend) and written.returncode() == 0)
endforeach
configure_file(output: 'built_backends.hpp', configuration: built)
