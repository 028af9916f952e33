# The CPU's kernels are optimised in every build, since models take a hundred times as long without.
# Their loops are vectorised, give the results of the order written, and move floats as words.
cpu_args = cc.get_supported_arguments('-fno-math-errno', '-fno-strict-aliasing', '-fno-trapping-math', '-ftree-vectorize')
exact_args = cc.get_supported_arguments('-ffp-contract=off')
fused_args = cc.get_supported_arguments('-ffp-contract=fast')

# gsched-loops.c asks the processor for the same features.
instruction_sets = {'baseline': []}
choice_args = []
# A race does not depend on the instruction set, so ThreadSanitizer needs only one.
if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') != 'thread'
  choice_args = ['-DGSCHED_HAS_X86_LOOPS']
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx2', '-mfma', '-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mprefer-vector-width=512'],
  }
endif

template_sources = files(
  'gsched-cpu-attention.c',
  'gsched-cpu-block.c',
  'gsched-cpu-depthwise.c',
  'gsched-cpu-epilogue.c',
  'gsched-cpu-formula.c',
  'gsched-cpu-kernel.c',
  'gsched-cpu-map.c',
  'gsched-cpu-packing.c',
  'gsched-cpu-pairwise.c',
  'gsched-cpu-product.c',
  'gsched-cpu-product-plan.c',
  'gsched-cpu-radix.c',
  'gsched-cpu-reduce.c',
  'gsched-cpu-sort.c',
  'gsched-cpu-stencil.c',
  'gsched-cpu-taps.c',
  'gsched-cpu-window.c',
  'gsched-interpreter.c',
)
loop_sources = files(
  'gsched-loops-arithmetic.c',
  'gsched-loops-chains.c',
  'gsched-loops-conversions.c',
  'gsched-loops-folds.c',
  'gsched-loops-functions.c',
  'gsched-loops-table.c',
  'gsched-loops-words.c',
)

cpu_parts = {'templates': [template_sources, exact_args], 'loops': [files('gsched-loops.c'), choice_args]}
foreach name, flags : instruction_sets
  isa_args = [flags, '-DGSCHED_ISA=' + name]
  cpu_parts += {
    'loops-' + name: [loop_sources, [isa_args, exact_args]],
    'products-' + name: [files('gsched-loops-products.c'), [isa_args, fused_args]],
  }
endforeach

# With a sanitizer, -O2 takes twice as long to compile.
cpu_optimization = get_option('b_sanitize') == 'none' ? '2' : '1'
cpu_objects = []
cpu_loop_objects = []
foreach name, part : cpu_parts
  objects = static_library(
    name,
    part[0],
    enum_types[1],
    c_args: ['-DGSCHED_COMPILATION', '-DG_LOG_DOMAIN="Gsched"', cpu_args, part[1]],
    include_directories: include_directories('../..', '../../api', '../../base'),
    dependencies: gio_dep,
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=' + cpu_optimization],
    pic: true,
    build_by_default: false,
  ).extract_all_objects(recursive: false)
  cpu_objects += objects
  if name != 'templates'
    cpu_loop_objects += objects
  endif
endforeach
