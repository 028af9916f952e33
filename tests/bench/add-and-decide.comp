/* Ends a round of a loop: adds one as add-one.comp does, and lowers the flag at the limit.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 256) in;
layout (binding = 0) buffer Counters { float counters[]; };
layout (binding = 1) writeonly buffer Flag { uint flag[]; };
layout (push_constant) uniform Parameters { float limit; };

void
main ()
{
  float count = counters[gl_GlobalInvocationID.x] += 1;

  if (gl_GlobalInvocationID.x == 0)
    flag[0] = uint (count < limit);
}
