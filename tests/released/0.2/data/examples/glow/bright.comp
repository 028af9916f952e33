/* Keeps the bright parts of a picture.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0, rgba8) uniform image2D photo;
layout (binding = 1, rgba8) uniform image2D lights;
layout (push_constant) uniform Parameters { float threshold; };

void
main ()
{
  if (IS_OUTSIDE (lights))
    return;

  vec4 colour = imageLoad (photo, HERE);

  imageStore (lights, HERE, colour * smoothstep (threshold, threshold + 0.2, brightness (colour)));
}
