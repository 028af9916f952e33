python.install_sources(
  '__init__.py',
  '_apply.py',
  '_array.py',
  '_control.py',
  '_dispatch.py',
  '_exchange.py',
  '_export.py',
  '_indexing.py',
  '_jit.py',
  '_kernels.py',
  '_models.py',
  '_numbers.py',
  '_operands.py',
  '_shapes.py',
  '_traced.py',
  '_traced_numbers.py',
  '_tracing.py',
  '_trees.py',
  '_ufuncs.py',
  '_views.py',
  '_waiting.py',
  'linalg.py',
  'py.typed',
  'random.py',
  subdir: 'gsched',
)

python.install_sources(
  '_functions/__init__.py',
  '_functions/creation.py',
  '_functions/elementwise.py',
  '_functions/manipulation.py',
  '_functions/products.py',
  '_functions/reductions.py',
  '_functions/searching.py',
  '_functions/shapes.py',
  '_functions/sorting.py',
  '_functions/statistics.py',
  '_functions/types.py',
  subdir: 'gsched/_functions',
)

python.install_sources(
  '_lazy/__init__.py',
  '_lazy/checks.py',
  '_lazy/control.py',
  '_lazy/devices.py',
  '_lazy/dtypes.py',
  '_lazy/emitter.py',
  '_lazy/evaluation.py',
  '_lazy/library.py',
  '_lazy/nodes.py',
  '_lazy/plans.py',
  '_lazy/programs.py',
  '_lazy/variables.py',
  subdir: 'gsched/_lazy',
)

if is_wheel
  custom_target(
    'typelib-in-wheel',
    input: gsched_gir[1],
    output: '@PLAINNAME@',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: library_dir,
  )
endif
