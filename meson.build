project('gsched', 'c', 'cpp',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  # clang-tidy and clangd cannot read GCC's precompiled headers.
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pch=false'],
)

api_version = '1'
gnome = import('gnome')
cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

if get_option('assertions') or get_option('b_sanitize') != 'none' or get_option('optimization') in ['0', 'g']
  add_project_arguments('-DGSCHED_ENABLE_ASSERTIONS', language: 'c')
endif

gio_dep = dependency('gio-2.0', version: '>= 2.74')
json_dep = dependency('json-glib-1.0', version: '>= 1.6')
math_dep = cc.find_library('m', required: false)

# A wheel has the library and its typelib inside the Python module, and nothing to build against.
is_wheel = get_option('wheel')
python = import('python').find_installation(required: is_wheel, pure: not is_wheel)
library_dir = is_wheel ? python.get_install_dir() / 'gsched/_native' : get_option('libdir')

subdir('libgsched')
subdir('introspection')
subdir('bindings')
if is_wheel
  subdir_done()
endif
subdir('vapi')
subdir('bindings/gstreamer')
subdir('bindings/gtk')
subdir('docs')
subdir('tools')
subdir('data')
subdir('po')
subdir('examples')
if get_option('tests')
  subdir('tests')
endif
