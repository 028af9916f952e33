#version 450
/* Repeats eight bytes over any range of a buffer's bytes, a word in each invocation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

layout (local_size_x = 128) in;
layout (binding = 0) buffer To { uint to[]; };

layout (push_constant) uniform Params
{
  uvec2 pattern; /* as it would lie at the start of the buffer */
  uint first_byte;
  uint past_byte;
};

void
main ()
{
  uint i = first_byte / 4u + gl_GlobalInvocationID.x;
  uint word = (i & 1u) == 0u ? pattern.x : pattern.y;
  uint mask = 0u;

  for (uint byte = 0; byte < 4; byte++)
    if (4u * i + byte >= first_byte && 4u * i + byte < past_byte)
      mask |= 0xffu << 8u * byte;

  /* Other commands may be writing the rest of a word at an edge. */
  if (mask == 0xffffffffu)
    to[i] = word;
  else if (mask != 0u)
    {
      atomicAnd (to[i], ~mask);
      atomicOr (to[i], word & mask);
    }
}
