/* Multiplies an array by a number.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 64) in;
layout (binding = 0) buffer X { float x[]; };
layout (binding = 1) buffer Y { float y[]; };
layout (push_constant) uniform Parameters { float gain; };

void
main ()
{
  uint i = gl_GlobalInvocationID.x;

  if (i < y.length ())
    y[i] = gain * x[i];
}
