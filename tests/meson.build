test_areas = [
  'allocator',
  'arguments',
  'async',
  'backend',
  'backend-bindings',
  'backend-control',
  'backend-images',
  'basic-operators',
  'blocks',
  'boxes',
  'buffers',
  'changing-files',
  'conditions',
  'control-graphs',
  'control-operators',
  'cpu-kernels',
  'cpu-loops',
  'damaged-files',
  'debugging',
  'devices',
  'enclosing',
  'events',
  'expansion',
  'failure',
  'faults',
  'faults-filters',
  'filters',
  'folding',
  'fusion',
  'graphs',
  'images',
  'incremental',
  'kernels',
  'late-lengths',
  'layers',
  'lengths',
  'limits',
  'long-rows',
  'loops',
  'memory',
  'modules',
  'names',
  'numbers',
  'operators',
  'order',
  'parameters',
  'planner',
  'planner-images',
  'planner-loops',
  'plans',
  'precision',
  'pressure',
  'products',
  'random-control',
  'random-graphs',
  'random-incremental',
  'random-operators',
  'recovery',
  'reflection',
  'rows',
  'scheduler-flow',
  'scheduler-images',
  'scheduler-inline',
  'scheduler-mixed',
  'scheduler-operations',
  'selection',
  'shaders',
  'shape-arithmetic',
  'sharing',
  'sizes',
  'stress',
  'stress-memory',
  'tiles',
  'tiles-runs',
  'tuning',
  'validators',
  'vendors',
]

fuzz_sources = files(
  'fuzz/graph-seeds.c',
  'fuzz/mutate-json.c',
  'fuzz/mutate-protobuf.c',
  'fuzz/onnx-seeds.c',
  'fuzz/targets.c',
)

support_sources = fuzz_sources + files(
  'support/backends.c',
  'support/command-model.c',
  'support/copy-engine.c',
  'support/eager.c',
  'support/faults.c',
  'support/filters.c',
  'support/flat.c',
  'support/harness.c',
  'support/image-commands.c',
  'support/image-kernels.c',
  'support/kernel-samples.c',
  'support/kernels.c',
  'support/operators.c',
  'support/pictures.c',
  'support/problems.c',
  'support/recycling.c',
  'support/sanitizers.c',
  'support/scripts.c',
  'support/scripts-invent.c',
  'support/sharing.c',
  'support/shim.c',
  'support/stencils.c',
  'support/sweep.c',
  'support/words.c',
)

video_deps = []
if has_gstreamer
  test_areas += ['faults-video', 'video']
  support_sources += files('support/video.c')
  video_deps = [gst_element_dep, dependency('gstreamer-check-1.0'), dependency('gstreamer-controller-1.0')]
endif

test_sources = []
foreach area : test_areas
  test_sources += files(area + '.c')
endforeach

# A test program holds the library's objects, so that it can reach internal functions and put the shim before Vulkan.
test_program = {
  'objects': libgsched.extract_all_objects(recursive: true),
  'c_args': '-DGSCHED_COMPILATION',
  'include_directories': [private_includes, include_directories('.')],
  'dependencies': [private_deps, video_deps, declare_dependency(link_args: '-Wl,--wrap=dlsym')],
  'link_language': 'cpp',
}
gsched_tests = executable(
  'gsched-tests',
  support_sources,
  test_sources,
  enum_types[1],
  c_pch: '../libgsched/base/pch/gsched-pch.h',
  kwargs: test_program,
)

# These are compiled in every build, so that the linter sees them.
static_library(
  'absent',
  '../libgsched/codegen/glsl/gsched-glsl-shader-absent.c',
  '../libgsched/kernel/gsched-glsl-absent.c',
  '../libgsched/io/onnx/gsched-onnx-absent.c',
  enum_types[1],
  c_args: test_program['c_args'],
  include_directories: private_includes,
  dependencies: private_deps,
)
static_library('filter-file', 'filter-file.c', dependencies: gsched_dep)
fuzz_entry = static_library('fuzz-entry', 'fuzz/entry.c', dependencies: gsched_dep)
if get_option('fuzzer')
  executable(
    'gsched-fuzz',
    fuzz_sources,
    link_whole: fuzz_entry,
    link_args: '-fsanitize=fuzzer',
    kwargs: test_program + {'dependencies': private_deps},
  )
  subdir_done()
endif

subdir('bench')

test_env = {'G_DEBUG': 'gc-friendly', 'G_SLICE': 'always-malloc'}

foreach area : test_areas
  # See support/flat.c.
  area_env = test_env + (area in ['stress-memory', 'video'] ? {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'} : {})
  test(area, gsched_tests, args: '/' + area + '/', suite: area.split('-')[0], env: area_env, protocol: 'tap', timeout: 600)
endforeach

if get_option('b_sanitize') == 'none'
  test('from-cpp', executable('gsched-cpp-tests', 'from-cpp.cpp', dependencies: gsched_dep), suite: 'cpp', protocol: 'tap')
  foreach area : ['enclosing', 'products', 'vendors']
    test(area + '-matrices', find_program('with-new-lavapipe'), args: [gsched_tests, '/' + area + '/matrices'], suite: area, env: test_env, protocol: 'tap', timeout: 600)
  endforeach
  # Under emulation the sanitizers would take a quarter of an hour.
  subdir('guest')
  subdir('drivers')
  if host_machine.cpu_family() == 'x86_64'
    subdir('neon')
  endif
endif
subdir('python')
subdir('gjs')
subdir('gtk')
subdir('vala')
