/* Keeps the bright parts of a picture.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) buffer Photo { uint photo[]; };
layout (binding = 1) buffer Lights { uint lights[]; };
layout (push_constant) uniform Parameters
{
  ivec2 size;
  float threshold;
};

void
main ()
{
  if (IS_OUTSIDE)
    return;

  uint pixel = photo[INDEX (HERE)];

  lights[INDEX (HERE)] =
      packUnorm4x8 (unpackUnorm4x8 (pixel) * smoothstep (threshold, threshold + 0.2, brightness (pixel)));
}
