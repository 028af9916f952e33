internal_sources += files(
  'gsched-callback-def.c',
  'gsched-control-flow.c',
  'gsched-definite-assignment.c',
  'gsched-dim.c',
  'gsched-graph-analysis.c',
  'gsched-graph-builder.c',
  'gsched-graph-def.c',
  'gsched-nesting.c',
  'gsched-node-args.c',
  'gsched-node-def.c',
  'gsched-rectangle.c',
  'gsched-tensor-def.c',
)
