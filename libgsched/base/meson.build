public_headers += files('gsched-enums.h', 'gsched-types.h')

internal_sources += files(
  'gsched-base.c',
  'gsched-cache.c',
  'gsched-dtype.c',
  'gsched-exit.c',
  'gsched-expression.c',
  'gsched-files.c',
  'gsched-hazards.c',
  'gsched-suggest.c',
  'gsched-text.c',
  'gsched-value.c',
)
