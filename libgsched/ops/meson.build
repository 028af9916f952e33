internal_sources += files(
  'gsched-activations.c',
  'gsched-op-attributes.c',
  'gsched-op-borders.c',
  'gsched-op-call.c',
  'gsched-op-elementwise.c',
  'gsched-op-functions.c',
  'gsched-op-indexing.c',
  'gsched-op-logic.c',
  'gsched-op-movement.c',
  'gsched-op-patterns.c',
  'gsched-op-shapes.c',
  'gsched-op.c',
)
