/* Moves a picture one texel to the left, and adds one to it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 16, local_size_y = 16) in;
layout (binding = 0, rgba16f) readonly uniform image2D source;
layout (binding = 1, rgba16f) writeonly uniform image2D target;

void
main ()
{
  ivec2 texel = ivec2 (gl_GlobalInvocationID.xy);

  imageStore (target, texel, imageLoad (source, min (texel + ivec2 (1, 0), imageSize (source) - 1)) + 1);
}
