command_sources = files(
  'doctor.cpp',
  'entries.cpp',
  'fetch.cpp',
  'finding.cpp',
  'invocation.cpp',
  'main.cpp',
  'program.cpp',
  'progress.cpp',
  'stampede.cpp',
)
foreach backend : ['memcached', 'redis']
  if get_option(backend)
    command_sources += files('../../backends' / backend / 'doctor.cpp')
  endif
endforeach

# Linked statically: `doctor` uses the backends' own connections, and the command runs from any prefix.
cachestore_command = executable(
  'cachestore',
  command_sources,
  dependencies: [internal_dep, dependency('CLI11', include_type: 'system')],
  cpp_args: '-DCACHESTORE_VERSION="@0@"'.format(meson.project_version()),
  install: true,
)
