/* Adds an amount to each channel of a picture.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 512) in;
layout (binding = 0) readonly buffer X { vec4 x[]; };
layout (binding = 1) writeonly buffer Y { vec4 y[]; };
layout (push_constant) uniform Parameters { float amount; };

void
main ()
{
  y[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] + amount;
}
