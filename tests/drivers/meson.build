# tools/check-drivers runs these. They are compiled in every plain build, so that they keep up with the library.
executable(
  'gsched-driver-tests',
  files('graphs.c', 'operators.c', 'spills.c'),
  enum_types[1],
  kwargs: test_program + {
    'c_args': [test_program['c_args'], '-DEXAMPLES="@0@"'.format(meson.project_source_root() / 'data/examples')],
    'objects': [test_program['objects'], gsched_tests.extract_objects(support_sources)],
  },
)
shared_module('timelines', 'timelines.c', dependencies: dependency('libdrm').partial_dependency(compile_args: true))
