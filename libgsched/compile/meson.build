internal_sources += files(
  'gsched-compilation.c',
  'gsched-emission.c',
  'gsched-expansion.c',
  'gsched-lower.c',
  'gsched-nan-check.c',
  'gsched-node-costs.c',
  'gsched-param-values.c',
  'gsched-params.c',
  'gsched-planning.c',
  'gsched-resolve.c',
  'gsched-resolved-tensors.c',
  'gsched-view-copies.c',
)
