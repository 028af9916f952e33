internal_sources += files(
  'gsched-counts.c',
  'gsched-device-choice.c',
  'gsched-dispatch.c',
  'gsched-operator-call.c',
  'gsched-prepared-kernel.c',
  'gsched-tracker.c',
)
