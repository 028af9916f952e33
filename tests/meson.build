test_areas = [
  'allocator',
  'backend',
  'buffers',
  'devices',
  'events',
  'failure',
  'graphs',
  'kernels',
  'memory',
  'numbers',
  'order',
  'planner',
  'plans',
  'random-graphs',
  'scheduler-flow',
  'scheduler-mixed',
  'scheduler-operations',
]

test_sources = files(
  'support/eager.c',
  'support/harness.c',
  'support/kernels.c',
  'support/problems.c',
  'support/shim.c',
  'support/words.c',
)
foreach area : test_areas
  test_sources += files(area + '.c')
endforeach

# It holds the library's objects, so that it can reach internal functions and put the shim before Vulkan.
gsched_tests = executable(
  'gsched-tests',
  test_sources,
  enum_types[1],
  objects: libgsched.extract_all_objects(recursive: true),
  c_args: '-DGSCHED_COMPILATION',
  include_directories: private_includes,
  dependencies: private_deps,
  link_language: 'cpp',
  link_args: '-Wl,--wrap=dlsym',
)

subdir('bench')

test_env = {'G_DEBUG': 'gc-friendly', 'G_SLICE': 'always-malloc'}

foreach area : test_areas
  test(area, gsched_tests, args: '/' + area + '/', suite: area.split('-')[0], env: test_env, protocol: 'tap', timeout: 600)
endforeach

subdir('python')
