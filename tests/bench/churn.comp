/* Hashes each word some rounds. With none it is a copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 512) in;
layout (binding = 0) readonly buffer X { uvec4 x[]; };
layout (binding = 1) writeonly buffer Y { uvec4 y[]; };
layout (push_constant) uniform Parameters { uint rounds; };

void
main ()
{
  uvec4 words = x[gl_GlobalInvocationID.x];

  for (uint i = 0; i < rounds; i++)
    words = (words ^ words >> 15) * 0x2c1b3c6du + 1;
  y[gl_GlobalInvocationID.x] = words;
}
