pixbuf_dep = dependency('gdk-pixbuf-2.0', required: get_option('tools'))

if pixbuf_dep.found()
  # gdk-pixbuf uses it too, but has neither 16 bits nor grey.
  png_dep = dependency('libpng')

  gsched_inspect = executable(
    'gsched-inspect',
    'inspect/arrays.c',
    'inspect/devices.c',
    'inspect/job.c',
    'inspect/kernel.c',
    'inspect/main.c',
    'inspect/nesting.c',
    'inspect/ops.c',
    'inspect/output.c',
    'inspect/pack.c',
    'inspect/page.c',
    'inspect/picture-files.c',
    'inspect/pictures.c',
    'inspect/plan.c',
    'inspect/profile.c',
    'inspect/progress.c',
    'inspect/run.c',
    'inspect/tiles.c',
    '../libgsched/base/gsched-suggest.c',
    '../libgsched/base/gsched-files.c',
    '../libgsched/base/gsched-dtype.c',
    '../libgsched/base/gsched-i18n.c',
    gnome.compile_resources('page', 'inspect/page.gresource.xml', source_dir: 'inspect'),
    c_args: '-DGSCHED_COMPILATION',
    dependencies: [gsched_dep, json_dep, pixbuf_dep, png_dep, meson.get_compiler('c').find_library('m')],
    install: true,
  )

  # A project that has gsched as a subproject can then pack its graphs.
  if get_option('glsl') and not meson.is_cross_build()
    meson.override_find_program('gsched-inspect', gsched_inspect)
  endif
endif
