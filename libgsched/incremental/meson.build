internal_sources += files(
  'gsched-dataflow.c',
  'gsched-history.c',
  'gsched-incremental.c',
  'gsched-keep-policy.c',
  'gsched-part-builder.c',
  'gsched-part-cache.c',
  'gsched-provenance.c',
  'gsched-record.c',
  'gsched-selection.c',
)
