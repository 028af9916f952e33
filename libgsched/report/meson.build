internal_sources += files(
  'gsched-dump.c',
  'gsched-executed-nodes.c',
  'gsched-node-times.c',
  'gsched-outline.c',
  'gsched-plan-code.c',
  'gsched-plan-dot.c',
  'gsched-plan-report.c',
  'gsched-steps.c',
  'gsched-trace.c',
)
