internal_sources += files(
  'gsched-back-pressure.c',
  'gsched-call-job.c',
  'gsched-counts.c',
  'gsched-device-choice.c',
  'gsched-dispatch.c',
  'gsched-eager-transfer.c',
  'gsched-markers.c',
  'gsched-operator-call.c',
  'gsched-prepared-kernel.c',
  'gsched-stream-choice.c',
  'gsched-tickets.c',
  'gsched-tracker.c',
)
