internal_sources += files(
  'gsched-glsl.c',
  'gsched-kernel-def.c',
  'gsched-shader.c',
  'gsched-signature.c',
  'gsched-spirv-access.c',
  'gsched-spirv-features.c',
  'gsched-spirv-footprint.c',
  'gsched-spirv-reflect.c',
  'gsched-variant.c',
)
