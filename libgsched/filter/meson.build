public_headers += files('gsched-filter.h', 'gsched-parameter.h')

public_sources += files(
  'gsched-filter-chain.c',
  'gsched-filter-files.c',
  'gsched-filter-inputs.c',
  'gsched-filter-parameters.c',
  'gsched-filter-preview.c',
  'gsched-filter-render.c',
  'gsched-filter-settings.c',
  'gsched-filter.c',
  'gsched-parameter.c',
)

internal_sources += files(
  'gsched-filter-def.c',
  'gsched-picture-layout.c',
  'gsched-picture-ops.c',
  'gsched-renderer.c',
  'gsched-shader-graph.c',
  'gsched-stage-graph.c',
  'gsched-stage.c',
)
