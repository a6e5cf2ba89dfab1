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
# The flags make a call or a thread-local inside the shared library cost what it does in a program.
internal_lib = static_library(
  'cachestore_internal',
  sources,
  include_directories: private_include,
  dependencies: private_deps,
  cpp_args: private_args + ['-fno-semantic-interposition', '-fno-plt', '-ftls-model=initial-exec'],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_lib,
  include_directories: private_include,
  dependencies: private_deps,
  compile_args: private_args,
)

exports = meson.current_source_dir() / 'src/exports.map'
cachestore_lib = library(
  'cachestore',
  objects: internal_lib.extract_all_objects(recursive: false),
  dependencies: private_deps,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + exports],
  link_depends: exports,
  link_language: 'cpp',
  version: meson.project_version(),
  build_by_default: false,
)
cachestore_dep = declare_dependency(
  link_with: cachestore_lib,
  include_directories: public_include,
  dependencies: dependency('threads'),
)

if get_option('tests') or get_option('benchmarks')
  subdir('tests')
endif
