internal_sources += files(
  'gsched-enclose-attention.c',
  'gsched-enclose-rows.c',
  'gsched-evaluation.c',
  'gsched-folding.c',
  'gsched-formula-builder.c',
  'gsched-fused.c',
  'gsched-fusion.c',
  'gsched-generated-kernel.c',
  'gsched-half.c',
  'gsched-index.c',
  'gsched-kernel-axes.c',
  'gsched-kernel-builder.c',
  'gsched-kernel-ir-print.c',
  'gsched-kernel-ir-validate.c',
  'gsched-kernel-ir.c',
  'gsched-kernel-simplify.c',
  'gsched-layouts-convolutions.c',
  'gsched-layouts.c',
  'gsched-location.c',
  'gsched-magnitudes.c',
  'gsched-product-cuts.c',
  'gsched-product-tiling.c',
  'gsched-radix-sort.c',
  'gsched-splitting.c',
  'gsched-value-facts.c',
)

subdir('cpu')

if get_option('glsl')
  internal_sources += files(
    'glsl/gsched-glsl-arguments.c',
    'glsl/gsched-glsl-arithmetic.c',
    'glsl/gsched-glsl-attention.c',
    'glsl/gsched-glsl-depthwise.c',
    'glsl/gsched-glsl-formula.c',
    'glsl/gsched-glsl-printer.c',
    'glsl/gsched-glsl-product.c',
    'glsl/gsched-glsl-runs.c',
    'glsl/gsched-glsl-rows.c',
    'glsl/gsched-glsl-shader.c',
    'glsl/gsched-glsl-sorts.c',
    'glsl/gsched-glsl-templates.c',
  )
  generated_sources += gnome.compile_resources(
    'gsched-shaders',
    'glsl/shaders/shaders.gresource.xml',
    source_dir: 'glsl/shaders',
    c_name: 'gsched_shaders',
    extra_args: ['--internal'],
  )
else
  internal_sources += files('glsl/gsched-glsl-shader-absent.c')
endif
