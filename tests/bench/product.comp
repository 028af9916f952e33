/* A product by hand, as a baseline: y = a × the transpose of b, all square and f16, summed in f32. The side is a
 * multiple of 256, and a subgroup has 32 invocations.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_NV_cooperative_matrix : require

/* clang-format off */
#define UNROLL [[unroll]]
#define Halves fcoopmatNV<16, gl_ScopeSubgroup, 16, 16>
#define Sums fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>

layout (local_size_x = 256) in;
layout (binding = 0) readonly buffer A { uvec4 a[]; };
layout (binding = 1) readonly buffer B { uvec4 b[]; };
layout (binding = 2) writeonly buffer Y { float16_t y[]; };
/* clang-format on */

/* A tile has two bands of a's rows and four of b's, and each subgroup multiplies one pair of bands. */
const uint BAND = 64;
const uint A_BANDS = 2;
const uint N_BANDS = 6;
/* These count vectors of 8 elements. */
const uint ROW = SIDE / 8;
const uint STEP = 4;
const uint PITCH = STEP + 1;

shared uvec4 bands[N_BANDS * BAND * PITCH];
uvec4 fetched[N_BANDS];

void
fetch (uvec2 corner, uint first)
{
  uint own = gl_LocalInvocationIndex / STEP * ROW + first + gl_LocalInvocationIndex % STEP;

  UNROLL
  for (uint band = 0; band < N_BANDS; band++)
    if (band < A_BANDS)
      fetched[band] = a[(corner.y + band * BAND) * ROW + own];
    else
      fetched[band] = b[(corner.x + (band - A_BANDS) * BAND) * ROW + own];
}

void
main ()
{
  uvec2 corner = gl_WorkGroupID.xy * BAND * uvec2 (N_BANDS - A_BANDS, A_BANDS);
  uvec2 block = BAND * uvec2 (gl_SubgroupID % (N_BANDS - A_BANDS), gl_SubgroupID / (N_BANDS - A_BANDS));
  uint own = gl_LocalInvocationIndex / STEP * PITCH + gl_LocalInvocationIndex % STEP;
  Sums sums[16];

  UNROLL
  for (uint i = 0; i < 16; i++)
    sums[i] = Sums (0);

  fetch (corner, 0);
  for (uint next = STEP; next <= ROW; next += STEP)
    {
      UNROLL
      for (uint band = 0; band < N_BANDS; band++)
        bands[band * BAND * PITCH + own] = fetched[band];
      barrier ();
      if (next < ROW)
        fetch (corner, next);

      UNROLL
      for (uint inner = 0; inner < STEP; inner += 2)
        {
          Halves left[4], right;

          UNROLL
          for (uint down = 0; down < 4; down++)
            coopMatLoadNV (left[down], bands, (block.y + 16 * down) * PITCH + inner, PITCH, false);
          UNROLL
          for (uint across = 0; across < 4; across++)
            {
              coopMatLoadNV (right, bands, (A_BANDS * BAND + block.x + 16 * across) * PITCH + inner, PITCH, true);
              UNROLL
              for (uint down = 0; down < 4; down++)
                sums[4 * down + across] = coopMatMulAddNV (left[down], right, sums[4 * down + across]);
            }
        }
      barrier ();
    }

  UNROLL
  for (uint i = 0; i < 16; i++)
    {
      uvec2 at = corner + block + 16 * uvec2 (i % 4, i / 4);

      coopMatStoreNV (Halves (sums[i]), y, at.y * SIDE + at.x, SIDE, false);
    }
}
