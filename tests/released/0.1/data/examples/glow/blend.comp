/* Darkens a picture along its lines, and lays a halo over it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#include "pixels.glsl"

layout (binding = 0) buffer Photo { uint photo[]; };
layout (binding = 1) buffer Halo { uint halo[]; };
layout (binding = 2) buffer Lines { float lines[]; };
layout (binding = 3) buffer Result { uint result[]; };
layout (push_constant) uniform Parameters
{
  ivec2 size;
  float glow;
  float ink;
};

void
main ()
{
  if (IS_OUTSIDE)
    return;

  int index = INDEX (HERE);
  vec4 colour = unpackUnorm4x8 (photo[index]);
  vec3 inked = colour.rgb * (1 - ink * lines[index]);

  result[index] = packUnorm4x8 (vec4 (1 - (1 - inked) * (1 - glow * unpackUnorm4x8 (halo[index]).rgb), colour.a));
}
