/* Paints lanterns over hills at dusk, for those who have no photo at hand.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 16, local_size_y = 8) in;
layout (binding = 0) buffer Picture { uint picture[]; };
layout (push_constant) uniform Parameters { uvec2 size; };

void
main ()
{
  uvec2 here = gl_GlobalInvocationID.xy;

  if (any (greaterThanEqual (here, size)))
    return;

  vec2 place = vec2 (here) / size.y;
  vec3 colour = mix (vec3 (0.05, 0.08, 0.25), vec3 (0.8, 0.35, 0.25), place.y);

  for (int hill = 0; hill < 3; hill++)
    if (place.y > 0.6 + 0.12 * hill + 0.05 * sin (place.x * (4 + 2 * hill) + 2 * hill))
      colour *= vec3 (0.5, 0.6, 0.7);

  for (int lantern = 1; lantern <= 14; lantern++)
    {
      vec2 centre = vec2 (fract (0.618 * lantern) * size.x / size.y, 0.08 + 0.6 * fract (0.414 * lantern));

      colour =
          mix (vec3 (1, 0.9, 0.6), colour, smoothstep (0, 0.003, distance (place, centre) - 0.008 - 0.0015 * lantern));
    }
  picture[here.y * size.x + here.x] = packUnorm4x8 (vec4 (colour, 1));
}
