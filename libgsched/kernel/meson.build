internal_sources += files(
  'gsched-arguments.c',
  'gsched-choices.c',
  'gsched-fold.c',
  'gsched-interface-block-match.c',
  'gsched-interface-block.c',
  'gsched-kernel-def.c',
  'gsched-reflect-bindings.c',
  'gsched-reflect-constants.c',
  'gsched-reflect-images.c',
  'gsched-reflect-params.c',
  'gsched-reflector.c',
  'gsched-shader-blocks.c',
  'gsched-shader-cache.c',
  'gsched-shader-limits.c',
  'gsched-shader-samplers.c',
  'gsched-shader.c',
  'gsched-signature.c',
  'gsched-spirv-access.c',
  'gsched-spirv-arithmetic.c',
  'gsched-spirv-arrays.c',
  'gsched-spirv-entry.c',
  'gsched-spirv-features.c',
  'gsched-spirv-fold.c',
  'gsched-spirv-footprint.c',
  'gsched-spirv-ids.c',
  'gsched-spirv-image-access.c',
  'gsched-spirv-images.c',
  'gsched-spirv-matrices.c',
  'gsched-spirv-offsets.c',
  'gsched-spirv-prune.c',
  'gsched-spirv-strip.c',
  'gsched-spirv-types.c',
  'gsched-spirv-usage.c',
  'gsched-variant-shader.c',
  'gsched-variant-warnings.c',
  'gsched-variant.c',
)

if get_option('glsl')
  internal_sources += files('gsched-glsl-includes.c', 'gsched-glsl.c', 'gsched-shaderc.c')
else
  internal_sources += files('gsched-glsl-absent.c')
endif
