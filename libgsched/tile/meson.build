internal_sources += files(
  'gsched-tile-axis.c',
  'gsched-tile-memory.c',
  'gsched-tile-ports.c',
  'gsched-tile-search.c',
  'gsched-tile-spans.c',
  'gsched-tiled-run.c',
  'gsched-tiling-builder.c',
  'gsched-tiling.c',
)
