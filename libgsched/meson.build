header_subdir = 'gsched-' + api_version
version_parts = meson.project_version().split('.')

version_header = configure_file(
  input: 'base/gsched-version.h.in',
  output: 'gsched-version.h',
  configuration: {
    'MAJOR': version_parts[0],
    'MINOR': version_parts[1],
    'MICRO': version_parts[2],
    'VERSION': meson.project_version(),
  },
  install: not is_wheel,
  install_dir: get_option('includedir') / header_subdir,
)

locale_folder = configuration_data()
locale_folder.set_quoted('GSCHED_LOCALE_FOLDER', get_option('prefix') / get_option('localedir'))
configure_file(output: 'gsched-locale-folder.h', configuration: locale_folder)

enum_types = gnome.mkenums_simple(
  'gsched-enum-types',
  sources: 'base/gsched-enums.h',
  decorator: 'GSCHED_AVAILABLE_IN_ALL',
  header_prefix: '#include "gsched-version.h"',
  install_header: not is_wheel,
  install_dir: get_option('includedir') / header_subdir,
)

generated_sources = [enum_types]
public_headers = []
public_sources = []
internal_sources = []

# The layers, from the top down.
subdir('filter')
subdir('api')
subdir('report')
subdir('io')
subdir('eager')
subdir('incremental')
subdir('tile')
subdir('compile')
subdir('codegen')
subdir('ops')
subdir('ir')
subdir('graph')
subdir('run')
subdir('plan')
subdir('device')
subdir('kernel')
subdir('base')

shaderc_dep = []
shaderc_version = 'none'
if get_option('glsl')
  # Debian 12's libshaderc.so has undefined symbols. Its static library links, with the libraries that it was built from.
  cpp = meson.get_compiler('cpp')
  shaderc_dep = dependency('shaderc')
  shaderc_version = shaderc_dep.version()
  shaderc_probe = '#include <shaderc/shaderc.h>\nint main () { return !shaderc_compiler_initialize (); }'
  if not cpp.links(shaderc_probe, dependencies: shaderc_dep, name: 'the shared shaderc')
    shaderc_dep = [cpp.find_library('shaderc_combined', static: true), dependency('glslang'), dependency('spirv')]
  endif
endif

private_deps = [
  gio_dep,
  json_dep,
  math_dep,
  shaderc_dep,
  dependency('SPIRV-Tools'),
  dependency('spirv-cross-c-shared'),
  dependency('libdrm', version: '>= 2.4.114'),
  dependency('dl'),
  dependency('threads'),
  protobuf_dep,
  # The loader is opened at run time, so that the library works without it.
  dependency('vulkan', version: '>= 1.3.239').partial_dependency(compile_args: true),
]

# Public headers are installed side by side, so they name each other without a folder.
public_includes = include_directories('.', 'api', 'base', 'filter')
private_includes = include_directories('.', 'api', 'base', 'filter', 'device/vulkan', 'codegen', 'io/onnx')

libgsched = shared_library(
  'gsched-' + api_version,
  public_sources,
  internal_sources,
  generated_sources,
  onnx_sources,
  c_args: ['-DGSCHED_COMPILATION', '-DG_LOG_DOMAIN="Gsched"', '-DGSCHED_SHADERC_VERSION="@0@"'.format(shaderc_version)],
  c_pch: 'base/pch/gsched-pch.h',
  objects: cpu_objects,
  include_directories: private_includes,
  dependencies: private_deps,
  gnu_symbol_visibility: 'hidden',
  link_language: 'cpp',
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
  install: true,
  install_dir: library_dir,
  # A wheel cannot hold the link from the soname to a file with a longer version.
  kwargs: is_wheel ? {'soversion': '0'} : {'version': '0.' + version_parts[1] + '.' + version_parts[2]},
)

gsched_dep = declare_dependency(
  link_with: libgsched,
  sources: enum_types[1],
  include_directories: public_includes,
  dependencies: gio_dep,
)
meson.override_dependency('gsched-' + api_version, gsched_dep)

if is_wheel
  subdir_done()
endif

install_headers(public_headers, subdir: header_subdir)
import('pkgconfig').generate(
  name: 'gsched',
  filebase: 'gsched-' + api_version,
  description: 'Runs graphs of compute work on Vulkan GPUs and CPU cores',
  libraries: ['-L${libdir}', '-lgsched-' + api_version],
  requires: gio_dep,
  subdirs: header_subdir,
)
