/* One direction of a Gaussian blur.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) uniform sampler2D sharp;
layout (binding = 1, rgba8) uniform image2D soft;
layout (push_constant) uniform Parameters
{
  ivec2 direction;
  int radius;
};

void
main ()
{
  if (IS_OUTSIDE (soft))
    return;

  vec4 sum = vec4 (0);
  float total = 0;

  for (int offset = -abs (radius); offset <= abs (radius); offset++)
    {
      float weight = exp (-3.0 * offset * offset / (radius * radius + 1));

      sum += weight * nearby (sharp, offset * direction);
      total += weight;
    }
  imageStore (soft, HERE, sum / total);
}
