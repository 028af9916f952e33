#version 450
/* Repeats eight bytes over a buffer, a word in each invocation. Unlike vkCmdFillBuffer it needs no barrier of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 128) in;
layout (push_constant) uniform Params { uvec2 pattern; };
layout (binding = 0) writeonly buffer To { uint to[]; };

void
main ()
{
  uint i = gl_GlobalInvocationID.x;

  if (i < to.length ())
    to[i] = (i & 1u) == 0u ? pattern.x : pattern.y;
}
