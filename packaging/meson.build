prefix = get_option('prefix')
system_prefix = prefix in ['/usr', '/usr/local']

install_subdir(meson.project_source_root() / 'include/cachestore', install_dir: get_option('includedir'))

# As source, for outside backends to run.
install_subdir(
  meson.project_source_root() / 'tests/contract/suite',
  install_dir: get_option('datadir') / 'cachestore/contract',
  strip_directory: true,
)

import('pkgconfig').generate(
  cachestore_lib,
  description: 'fetch-style caching over memory, memcached and Redis',
  # The loader searches no other prefix by itself.
  libraries: ['-pthread'] + (system_prefix ? [] : ['-Wl,-rpath,${libdir}']),
)

linked_modules = []
foreach dep : private_deps
  if dep.type_name() == 'pkgconfig'
    linked_modules += dep.name()
  endif
endforeach

# Written from templates, so that building needs no CMake.
cmake_dir = get_option('libdir') / 'cmake/cachestore'
foreach name : ['cachestore-config.cmake', 'cachestore-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    install_dir: cmake_dir,
    configuration: {
      'version': meson.project_version(),
      'abi_version': abi_version,
      'default_library': get_option('default_library'),
      'cmake_dir': prefix / cmake_dir,
      'include_dir': prefix / get_option('includedir'),
      'linked_modules': ' '.join(linked_modules),
    },
  )
endforeach

if system_prefix and get_option('default_library') != 'static'
  meson.add_install_script('refresh-loader-cache')
endif
