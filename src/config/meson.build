sources += files('client.cpp', 'units.cpp', 'url.cpp', 'url_query.cpp', 'url_syntax.cpp')

built = configuration_data()
foreach backend : ['memcached', 'redis']
  built.set10('CACHESTORE_WITH_' + backend.to_upper(), get_option(backend))
endforeach
configure_file(output: 'built_backends.hpp', configuration: built)
