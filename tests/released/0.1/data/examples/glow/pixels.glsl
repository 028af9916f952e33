/* What the passes share. A pixel is four bytes, and `size` is the picture's width and height.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 16, local_size_y = 8) in;

#define HERE ivec2 (gl_GlobalInvocationID.xy)
#define IS_OUTSIDE any (greaterThanEqual (HERE, size))
#define INDEX(place) index_of (place, size)

/* A place beyond the border gives the nearest pixel. */
int
index_of (ivec2 place, ivec2 size)
{
  ivec2 inside = clamp (place, ivec2 (0), size - 1);

  return inside.y * size.x + inside.x;
}

float
brightness (uint pixel)
{
  return dot (unpackUnorm4x8 (pixel).rgb, vec3 (0.299, 0.587, 0.114));
}
