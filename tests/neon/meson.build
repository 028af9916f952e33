checksums = executable(
  'gsched-loop-checksums',
  'checksums.c',
  enum_types[1],
  objects: cpu_loop_objects,
  c_args: test_program['c_args'],
  include_directories: private_includes,
  dependencies: private_deps,
)
test(
  'neon',
  files('compare.sh'),
  args: [checksums, cpu_args, '-I' + meson.project_build_root() / 'libgsched'],
  suite: 'cpu',
  protocol: 'tap',
  timeout: 300,
)
