internal_sources += files(
  'gsched-op-call.c',
  'gsched-op-elementwise.c',
  'gsched-op-folding.c',
  'gsched-op-matrices.c',
  'gsched-op-movement.c',
  'gsched-op-node.c',
  'gsched-op-reductions.c',
  'gsched-op-resize.c',
  'gsched-op-shapes.c',
  'gsched-op-stages.c',
  'gsched-op-windows.c',
  'gsched-op.c',
  'stages/gsched-fusion.c',
  'stages/gsched-heads.c',
  'stages/gsched-interpreter.c',
  'stages/gsched-matrices.c',
  'stages/gsched-product.c',
  'stages/gsched-stage-glsl.c',
  'stages/gsched-stage-kernel.c',
  'stages/gsched-stage.c',
  'stages/gsched-walk.c',
)

generated_sources += gnome.compile_resources(
  'gsched-shaders',
  'shaders/shaders.gresource.xml',
  source_dir: 'shaders',
  c_name: 'gsched_shaders',
  extra_args: ['--internal'],
)

ops_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-ftree-vectorize')

if get_option('cblas').allowed()
  ops_args += '-DGSCHED_USE_BLAS'
endif
