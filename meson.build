project(
  'cachestore',
  'cpp',
  version: '0.1.0',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'default_library=both'],
)

# g++ 12 sees an overflow that cannot happen in fmt 9's parsing of a fill character.
if get_option('optimization') == '3' and meson.get_compiler('cpp').get_id() == 'gcc'
  add_project_arguments('-Wno-stringop-overflow', language: 'cpp')
endif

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

# A call or a thread-local inside the shared library then costs what it does in a program.
speed_args = ['-fno-semantic-interposition', '-fno-plt', '-ftls-model=initial-exec']
# On x86, g++ would clear a small struct with `rep stos`, which takes longer to start than memset does to finish.
speed_args += meson.get_compiler('cpp').get_supported_arguments('-mmemset-strategy=libcall:-1:noalign')

# Unit tests reach hidden symbols through this archive; the installed library is made of the same objects.
internal_lib = static_library(
  'cachestore_internal',
  sources,
  include_directories: private_include,
  dependencies: private_deps,
  cpp_args: private_args + speed_args,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_lib,
  include_directories: private_include,
  dependencies: private_deps,
  compile_args: private_args,
)

# Before 1.0, each minor version may change the ABI.
abi_version = '0.1'
exports = meson.current_source_dir() / 'src/exports.map'
cachestore_lib = library(
  'cachestore',
  objects: internal_lib.extract_all_objects(recursive: false),
  dependencies: private_deps,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + exports],
  link_depends: exports,
  link_language: 'cpp',
  version: meson.project_version(),
  soversion: abi_version,
  install: true,
)
cachestore_dep = declare_dependency(
  link_with: cachestore_lib,
  include_directories: public_include,
  dependencies: dependency('threads'),
)
meson.override_dependency('cachestore', cachestore_dep)

subdir('packaging')

cachestore_command = disabler()
if get_option('command') and not meson.is_subproject()
  subdir('src/cli')
endif

if get_option('tests') or get_option('benchmarks') or get_option('fuzz')
  subdir('tests')
endif

if get_option('example')
  subdir('docs/examples/service')
endif
