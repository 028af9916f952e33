vulkan_dep = dependency('vulkan')

bench_shader = custom_target(
  input: 'add-one.comp',
  output: 'add-one.spv.inc',
  command: [glslang, '--quiet', '-V', '-x', '-o', '@OUTPUT@', '@INPUT@'],
)

foreach name : ['eager', 'planning', 'replay']
  benchmark(
    name,
    executable('gsched-bench-' + name, name + '.c', 'bench.c', 'by-hand.c', bench_shader, dependencies: [gsched_dep, vulkan_dep]),
    timeout: 600,
    verbose: true,
  )
endforeach

benchmark(
  'main-thread',
  executable('gsched-bench-main-thread', 'main-thread.c', 'bench.c', bench_shader, dependencies: gsched_dep),
  args: files('../../data/examples/glow/glow.json'),
  timeout: 3600,
  verbose: true,
)
