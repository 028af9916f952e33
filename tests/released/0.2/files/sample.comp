#version 450
#extension GL_EXT_buffer_reference : require
#include <texels.glsl>

layout (buffer_reference) readonly buffer Floats { float values[]; };
layout (push_constant) uniform Addresses
{
  Floats first;
  Floats second;
};
layout (binding = 0) uniform Grade { float gain; };
layout (binding = 1) uniform sampler2D smooth_picture;
layout (binding = 2) uniform sampler2D repeated;
layout (binding = 3) uniform sampler2D mirrored;
layout (binding = 4) uniform sampler2D framed;
layout (binding = 5) uniform sampler2D layers[3];
layout (binding = 6) uniform sampler2D unused;
layout (binding = 7, r32f) uniform image2D result;

void
main ()
{
  int row = int (gl_GlobalInvocationID.y), column = int (gl_GlobalInvocationID.x);
  vec2 place = PLACES[column];
  float values[8] = float[](texture (smooth_picture, place).r, texture (repeated, place).r, texture (mirrored, place).r,
                            textureLod (framed, 2 * place, 0).r, texture (layers[1], place).r,
                            texture (layers[2], place).r, first.values[column], second.values[column]);

  imageStore (result, ivec2 (column, row), vec4 (gain * values[row] + OFFSET));
}
