internal_sources += files(
  'gsched-evaluation.c',
  'gsched-folding.c',
  'gsched-formula-builder.c',
  'gsched-fused.c',
  'gsched-fusion.c',
  'gsched-generated-kernel.c',
  'gsched-index.c',
  'gsched-kernel-builder.c',
  'gsched-kernel-ir-print.c',
  'gsched-kernel-ir-validate.c',
  'gsched-kernel-ir.c',
  'gsched-kernel-simplify.c',
  'gsched-merge-sort.c',
  'gsched-product-tiling.c',
  'gsched-splitting.c',
  'gsched-value-facts.c',
)

subdir('cpu')
