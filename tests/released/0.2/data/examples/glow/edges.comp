/* Sobel's measure of how fast the brightness changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) uniform sampler2D photo;
layout (binding = 1, r32f) uniform image2D lines;

void
main ()
{
  if (IS_OUTSIDE (lines))
    return;

  vec2 slope = vec2 (0);

  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++)
      slope += vec2 (x * (2 - abs (y)), y * (2 - abs (x))) * brightness (nearby (photo, ivec2 (x, y)));
  imageStore (lines, HERE, vec4 (min (length (slope), 1)));
}
