internal_sources += files(
  'gsched-op-call.c',
  'gsched-op-elementwise.c',
  'gsched-op.c',
)
