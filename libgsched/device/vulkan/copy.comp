#version 450
/* Copies one buffer to another, a UNIT in each invocation. A kernel is over three times faster than vkCmdCopyBuffer.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 128) in;
layout (binding = 0) readonly buffer From { UNIT from[]; };
layout (binding = 1) writeonly buffer To { UNIT to[]; };

/* Workgroups start at a limited rate, so each takes several rows. All loads come before the stores. */
#define ROWS 4

void
main ()
{
  uint first = gl_WorkGroupID.x * ROWS * gl_WorkGroupSize.x + gl_LocalInvocationID.x, last = to.length () - 1;
  UNIT units[ROWS];

  for (uint row = 0; row < ROWS; row++)
    units[row] = from[min (first + row * gl_WorkGroupSize.x, last)];
  for (uint row = 0; row < ROWS; row++)
    if (first + row * gl_WorkGroupSize.x <= last)
      to[first + row * gl_WorkGroupSize.x] = units[row];
}
