/* What the passes share. Each runs once for each pixel of the image that it writes, in whole workgroups.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 16, local_size_y = 8) in;

#define HERE ivec2 (gl_GlobalInvocationID.xy)
#define IS_OUTSIDE(image) any (greaterThanEqual (HERE, imageSize (image)))

/* The pixel at an offset from this one, for a sampler whose coordinates are pixels. The sampler decides what lies
 * beyond the border. */
vec4
nearby (sampler2D picture, ivec2 offset)
{
  return textureLod (picture, vec2 (HERE + offset) + 0.5, 0);
}

float
brightness (vec4 colour)
{
  return dot (colour.rgb, vec3 (0.299, 0.587, 0.114));
}
