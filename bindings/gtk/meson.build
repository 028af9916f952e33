gtk_dep = dependency('gtk4', version: '>= 4.8', required: get_option('gtk'), include_type: 'system')
if not gtk_dep.found()
  subdir_done()
endif

gsched_gtk_name = 'gsched-gtk-' + api_version
gsched_gtk_headers = files('gsched-gtk.h', 'gsched-gtk-paintable.h', 'gsched-gtk-textures.h')
gsched_gtk_sources = files('gsched-gtk-paintable.c', 'gsched-gtk-textures.c')

libgsched_gtk = shared_library(
  gsched_gtk_name,
  gsched_gtk_sources,
  'gsched-gtk-dma-buf.c',
  'gsched-gtk-pacer.c',
  # libgsched hides its own copies.
  '../../libgsched/base/gsched-async.c',
  '../../libgsched/base/gsched-i18n.c',
  c_args: ['-DGSCHED_GTK_COMPILATION', '-DG_LOG_DOMAIN="GschedGtk"'],
  dependencies: [gsched_dep, gtk_dep, math_dep],
  gnu_symbol_visibility: 'hidden',
  version: '0.' + version_parts[1] + '.' + version_parts[2],
  install: true,
)
gsched_gtk_dep = declare_dependency(link_with: libgsched_gtk, include_directories: '.', dependencies: [gsched_dep, gtk_dep])
meson.override_dependency(gsched_gtk_name, gsched_gtk_dep)

install_headers(gsched_gtk_headers, subdir: gsched_gtk_name)
import('pkgconfig').generate(
  name: 'gsched-gtk',
  filebase: gsched_gtk_name,
  description: 'Shows the filters of gsched in GTK 4',
  libraries: ['-L${libdir}', '-l' + gsched_gtk_name],
  requires: ['gsched-' + api_version, 'gtk4 >= 4.8'],
  subdirs: gsched_gtk_name,
)

if introspection.allowed()
  gsched_gtk_gir = gnome.generate_gir(
    libgsched_gtk,
    sources: [gsched_gtk_headers, gsched_gtk_sources],
    namespace: 'GschedGtk',
    nsversion: api_version,
    identifier_prefix: 'GschedGtk',
    symbol_prefix: 'gsched_gtk',
    header: 'gsched-gtk.h',
    export_packages: gsched_gtk_name,
    includes: [gsched_gir[0], 'Gtk-4.0'],
    dependencies: gsched_dep,
    extra_args: ['-DGSCHED_GTK_COMPILATION', '--warn-all', '--quiet'],
    fatal_warnings: get_option('werror'),
    install: true,
  )
endif

if has_vapi
  gsched_gtk_vapi = gnome.generate_vapi(
    gsched_gtk_name,
    sources: gsched_gtk_gir[0],
    packages: [gsched_vapi, 'gtk4'],
    gir_dirs: meson.project_build_root() / 'introspection',
    metadata_dirs: meson.current_source_dir(),
    install: true,
  )
endif
