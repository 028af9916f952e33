public_headers += files('gsched-enums.h', 'gsched-types.h')

# libgsched-gtk has a copy of this one.
async_source = files('gsched-async.c')

internal_sources += async_source + files(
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
  'gsched-i18n.c',
  'gsched-image.c',
  'gsched-lock.c',
  'gsched-name-index.c',
  'gsched-number-math.c',
  'gsched-parallel.c',
  'gsched-refcount.c',
  'gsched-suggest.c',
  'gsched-text.c',
  'gsched-thread.c',
  'gsched-value-layout.c',
  'gsched-value-named.c',
  'gsched-value-names.c',
  'gsched-value.c',
  'gsched-vector.c',
)
