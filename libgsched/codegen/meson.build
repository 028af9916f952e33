internal_sources += files(
  'cpu/gsched-cpu-formula.c',
  'cpu/gsched-cpu-kernel.c',
  'cpu/gsched-cpu-map.c',
  'cpu/gsched-cpu-product.c',
  'cpu/gsched-cpu-reduce.c',
  'cpu/gsched-cpu-sort.c',
  'cpu/gsched-interpreter.c',
  'cpu/gsched-lanes-arithmetic.c',
  'cpu/gsched-lanes-conversions.c',
  'gsched-evaluation.c',
  'gsched-folding.c',
  'gsched-formula-builder.c',
  'gsched-fused.c',
  'gsched-fusion.c',
  'gsched-generated-kernel.c',
  'gsched-index.c',
  'gsched-kernel-builder.c',
  'gsched-kernel-ir.c',
  'gsched-kernel-simplify.c',
  'gsched-merge-sort.c',
  'gsched-product-tiling.c',
  'gsched-splitting.c',
  'gsched-value-facts.c',
)

# The interpreter's loops are vectorised, give the results of the order written, and move floats as words.
codegen_args = cc.get_supported_arguments(
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-strict-aliasing',
  '-fno-trapping-math',
  '-ftree-vectorize',
)
