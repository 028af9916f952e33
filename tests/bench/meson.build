bench_shaders = []
foreach name : ['add-and-decide', 'add-one', 'brighten', 'churn', 'shift', 'test-flag']
  bench_shaders += custom_target(
    input: name + '.comp',
    output: name + '.spv.inc',
    command: [glslang, '--quiet', '-V', '-x', '-o', '@OUTPUT@', '@INPUT@'],
  )
endforeach

# Taskflow is only headers. Where they are not the system's, name their folder with -Dcpp_args='-isystem FOLDER'.
has_taskflow = meson.get_compiler('cpp').has_header('taskflow/taskflow.hpp')
taskflow_dep = has_taskflow ? dependency('threads') : dependency('', required: false)
rivals = {
  'rival-openmp.c': dependency('openmp', required: false),
  'rival-starpu.c': dependency('starpu-1.4', 'starpu-1.3', required: false, include_type: 'system'),
  'rival-taskflow.cpp': taskflow_dep,
  'rival-tbb.cpp': dependency('tbb', required: false, include_type: 'system'),
}
rival_libraries = []
foreach source, rival : rivals
  if rival.found()
    rival_libraries += static_library(source.split('.')[0], source, dependencies: [gio_dep, rival], override_options: 'cpp_std=c++20')
  endif
endforeach

video_bench_dep = declare_dependency(compile_args: has_gstreamer ? '-DHAVE_GSTREAMER' : [], dependencies: video_deps)
gsched_bench = executable(
  'gsched-bench',
  'bench.c',
  'both.c',
  'by-hand.c',
  'by-hand-images.c',
  'by-hand-loop.c',
  'cholesky.c',
  'cuda.c',
  'images.c',
  'incremental.c',
  'launches.c',
  'loops.c',
  'main.c',
  'names.c',
  'rival-gsched.c',
  'scaling.c',
  'shift-chain.c',
  'slices.c',
  'start.c',
  'tasks.c',
  'tiles.c',
  'transfers.c',
  'waits.c',
  has_gstreamer ? 'video.c' : [],
  bench_shaders,
  enum_types[1],
  link_whole: rival_libraries,
  kwargs: test_program + {'dependencies': [private_deps, video_bench_dep, dependency('vulkan'), rivals['rival-openmp.c']]},
)
benchmark('gsched-bench', gsched_bench, timeout: 3600, verbose: true)
if get_option('b_sanitize') == 'none'
  test('bench', gsched_bench, args: '--quick', suite: 'bench', timeout: 600)
endif

benchmark(
  'main-thread',
  executable('gsched-bench-main-thread', 'main-thread.c', '../../bindings/gtk/gsched-gtk-pacer.c', dependencies: gsched_dep),
  args: files('../../data/examples/glow/glow.json'),
  timeout: 3600,
  verbose: true,
)

# operators.py calls it.
executable('gsched-bench-models', 'models.c', 'bench.c', bench_shaders, dependencies: gsched_dep)
