/* Sobel's measure of how fast the brightness changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) buffer Photo { uint photo[]; };
layout (binding = 1) buffer Lines { float lines[]; };
layout (push_constant) uniform Parameters { ivec2 size; };

void
main ()
{
  if (IS_OUTSIDE)
    return;

  vec2 slope = vec2 (0);

  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++)
      slope += vec2 (x * (2 - abs (y)), y * (2 - abs (x))) * brightness (photo[INDEX (HERE + ivec2 (x, y))]);
  lines[INDEX (HERE)] = min (length (slope), 1);
}
