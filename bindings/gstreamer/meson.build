gstreamer_deps = []
foreach name : ['video', 'allocators']
  gstreamer_deps += dependency('gstreamer-@0@-1.0'.format(name), version: '>= 1.22', required: get_option('gstreamer'))
endforeach
has_gstreamer = gstreamer_deps[0].found() and gstreamer_deps[1].found()

if has_gstreamer
  # The tests and the benchmark link this to the library's objects, and need no registry.
  gst_element = static_library(
    'gsched-gst-element',
    'gsched-gst-allocator.c',
    'gsched-gst-children.c',
    'gsched-gst-filter.c',
    'gsched-gst-flow.c',
    'gsched-gst-formats.c',
    'gsched-gst-negotiation.c',
    'gsched-gst-parameter.c',
    'gsched-gst-planes.c',
    'gsched-gst-sizes.c',
    'gsched-gst-stream.c',
    # The library hides its own copy.
    '../../libgsched/base/gsched-i18n.c',
    include_directories: private_includes,
    dependencies: [gsched_dep.partial_dependency(compile_args: true, includes: true, sources: true), gio_dep, gstreamer_deps],
    gnu_symbol_visibility: 'hidden',
  )
  gst_element_dep = declare_dependency(link_with: gst_element, include_directories: '.', dependencies: gstreamer_deps)

  gst_plugin = shared_module(
    'gstgsched',
    'gsched-gst-plugin.c',
    dependencies: [gst_element_dep, gsched_dep],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: get_option('libdir') / 'gstreamer-1.0',
  )
endif
