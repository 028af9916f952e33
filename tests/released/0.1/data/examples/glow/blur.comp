/* One direction of a Gaussian blur.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) buffer Sharp { uint sharp[]; };
layout (binding = 1) buffer Soft { uint soft[]; };
layout (push_constant) uniform Parameters
{
  ivec2 size;
  ivec2 direction;
  int radius;
};

void
main ()
{
  if (IS_OUTSIDE)
    return;

  vec4 sum = vec4 (0);
  float total = 0;

  for (int offset = -abs (radius); offset <= abs (radius); offset++)
    {
      float weight = exp (-3.0 * offset * offset / (radius * radius + 1));

      sum += weight * unpackUnorm4x8 (sharp[INDEX (HERE + offset * direction)]);
      total += weight;
    }
  soft[INDEX (HERE)] = packUnorm4x8 (sum / total);
}
