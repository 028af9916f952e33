pixbuf_dep = dependency('gdk-pixbuf-2.0', required: get_option('tools'))

if pixbuf_dep.found()
  gsched_inspect = executable(
    'gsched-inspect',
    'inspect/arrays.c',
    'inspect/devices.c',
    'inspect/job.c',
    'inspect/kernel.c',
    'inspect/main.c',
    'inspect/ops.c',
    'inspect/output.c',
    'inspect/page.c',
    'inspect/plan.c',
    'inspect/profile.c',
    'inspect/progress.c',
    'inspect/run.c',
    '../libgsched/base/gsched-suggest.c',
    '../libgsched/base/gsched-files.c',
    gnome.compile_resources('page', 'inspect/page.gresource.xml', source_dir: 'inspect'),
    dependencies: [gsched_dep, json_dep, pixbuf_dep],
    install: true,
  )
endif
