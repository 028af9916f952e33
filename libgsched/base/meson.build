public_headers += files('gsched-enums.h', 'gsched-types.h')

internal_sources += files(
  'gsched-array.c',
  'gsched-box.c',
  'gsched-cache.c',
  'gsched-dtype.c',
  'gsched-errors.c',
  'gsched-exit.c',
  'gsched-expression.c',
  'gsched-fd.c',
  'gsched-files.c',
  'gsched-hazards.c',
  'gsched-image.c',
  'gsched-lock.c',
  'gsched-name-index.c',
  'gsched-parallel.c',
  'gsched-refcount.c',
  'gsched-suggest.c',
  'gsched-text.c',
  'gsched-thread.c',
  'gsched-value.c',
  'gsched-vector.c',
)
