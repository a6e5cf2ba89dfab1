project(
  'cachestore',
  'cpp',
  version: '0.1.0',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release'],
)

public_include = include_directories('include')
private_include = include_directories('include', 'src', 'backends')

# Each directory adds its own.
sources = []
private_deps = [
  dependency('threads'),
  dependency('fmt'),
  dependency('liblz4'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  dependency('nlohmann_json'),
]
private_args = ['-DXXH_INLINE_ALL']

subdir('src')
subdir('backends')

# Unit tests reach hidden symbols through this archive; the installed library is made of the same objects.
internal_lib = static_library(
  'cachestore_internal',
  sources,
  include_directories: private_include,
  dependencies: private_deps,
  cpp_args: private_args,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_lib,
  include_directories: private_include,
  dependencies: private_deps,
  compile_args: private_args,
)

if get_option('tests')
  subdir('tests')
endif
