#version 450
/* Copies one buffer to another, ROWS elements in each invocation. The build defines ELEMENT as uint or uvec4.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 128) in;
layout (binding = 0) readonly buffer From { ELEMENT from[]; };
layout (binding = 1) writeonly buffer To { ELEMENT to[]; };

/* Workgroups start at a limited rate, so each copies several rows. All loads come before the stores.
 * COPY_ROWS in gsched-vk-record-copies.c must be the same. */
#define ROWS 4

void
main ()
{
  uint first = gl_WorkGroupID.x * ROWS * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
  uint last = to.length () - 1;
  ELEMENT elements[ROWS];

  for (uint row = 0; row < ROWS; row++)
    elements[row] = from[min (first + row * gl_WorkGroupSize.x, last)];
  for (uint row = 0; row < ROWS; row++)
    if (first + row * gl_WorkGroupSize.x <= last)
      to[first + row * gl_WorkGroupSize.x] = elements[row];
}
