/* A kernel of one workgroup, whose cost is nearly all overhead.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 256) in;
layout (binding = 0) buffer Counters { float counters[]; };
layout (push_constant) uniform Parameters { float amount; };

void
main ()
{
  counters[gl_GlobalInvocationID.x] += amount;
}
