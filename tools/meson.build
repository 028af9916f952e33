pixbuf_dep = dependency('gdk-pixbuf-2.0', required: get_option('tools'))

if pixbuf_dep.found()
  gsched_inspect = executable(
    'gsched-inspect',
    'inspect/arrays.c',
    'inspect/devices.c',
    'inspect/job.c',
    'inspect/main.c',
    'inspect/output.c',
    'inspect/plan.c',
    'inspect/run.c',
    '../libgsched/io/gsched-files.c',
    dependencies: [gsched_dep, json_dep, pixbuf_dep],
    install: true,
  )
endif
