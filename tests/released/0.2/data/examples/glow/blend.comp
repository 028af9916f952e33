/* Darkens a picture along its lines, and lays a halo over it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0, rgba8) uniform image2D photo;
layout (binding = 1, rgba8) uniform image2D halo;
layout (binding = 2, r32f) uniform image2D lines;
layout (binding = 3, rgba8) uniform image2D result;
layout (push_constant) uniform Parameters
{
  float glow;
  float ink;
};

void
main ()
{
  if (IS_OUTSIDE (result))
    return;

  vec4 colour = imageLoad (photo, HERE);
  vec3 inked = colour.rgb * (1 - ink * imageLoad (lines, HERE).r);

  imageStore (result, HERE, vec4 (1 - (1 - inked) * (1 - glow * imageLoad (halo, HERE).rgb), colour.a));
}
