/* Begins a round of the hand-written loop: gives its kernels their workgroups, or none if the flag is down.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 1) in;
layout (binding = 0) readonly buffer Flag { uint flag; };
layout (binding = 1) writeonly buffer Dispatch { uvec3 groups; };
layout (push_constant) uniform Parameters { uint n_groups; };

void
main ()
{
  groups = uvec3 (flag != 0 ? n_groups : 0, 1, 1);
}
