/* Everyday corrections of light and colour. With the default parameters it changes nothing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450

layout (local_size_x = 16, local_size_y = 8) in;
layout (binding = 0, rgba8) uniform image2D photo;
layout (binding = 1, rgba8) uniform image2D result;
layout (push_constant) uniform Parameters
{
  vec2 origin, total; /* where this tile lies in the whole picture */
  float exposure, contrast, saturation, warmth, vignette;
};

const float GAMMA = 2.2;
const vec3 LUMINANCE = vec3 (0.2126, 0.7152, 0.0722);

void
main ()
{
  ivec2 here = ivec2 (gl_GlobalInvocationID.xy);

  if (any (greaterThanEqual (here, imageSize (result))))
    return;

  vec4 colour = imageLoad (photo, here);
  float from_centre = length ((origin + here + 0.5) / total - 0.5);
  vec3 light = pow (colour.rgb, vec3 (GAMMA));

  light *= exp2 (exposure + warmth * vec3 (0.5, 0, -0.7));
  light *= 1 - vignette * smoothstep (0.2, 0.7, from_centre);
  light = mix (vec3 (dot (light, LUMINANCE)), light, saturation);

  /* Contrast bends the tones toward an S, or away from one. */
  vec3 tone = pow (clamp (light, 0, 1), vec3 (1 / GAMMA));

  imageStore (result, here, vec4 (mix (tone, smoothstep (0, 1, tone), contrast), colour.a));
}
