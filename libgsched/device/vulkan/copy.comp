#version 450
/* Copies one buffer to another, a UNIT in each invocation. A kernel is over three times faster than vkCmdCopyBuffer.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 128) in;
layout (binding = 0) readonly buffer From { UNIT from[]; };
layout (binding = 1) writeonly buffer To { UNIT to[]; };

void
main ()
{
  uint i = gl_GlobalInvocationID.x;

  if (i < to.length ())
    to[i] = from[i];
}
