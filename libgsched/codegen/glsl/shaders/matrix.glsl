/* Cooperative matrices, which a whole subgroup of SUBGROUP invocations holds and multiplies:
 *
 *   SumMatrix sums = SumMatrix (0);
 *
 *   sums = MULTIPLY_ADD (left, right, sums);
 *
 * They are written in NVIDIA's dialect, and a driver gets them in KHR's (kernel/gsched-spirv-matrices.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_NV_cooperative_matrix : require

#define N_SUBGROUPS (WORKGROUP / SUBGROUP)
#define OWN_SUBGROUP int (gl_SubgroupID)
#define OWN_LANE int (gl_SubgroupInvocationID)

/* It is never set. Its place tells the types apart. Newer versions of glslang crash unless the lengths that must agree
 * in a product are the same constant. */
layout (constant_id = 0) const int MARKED_DEPTH = MATRIX_DEPTH;

/* clang-format off */
#define LeftMatrix fcoopmatNV<16, gl_ScopeSubgroup, MATRIX_ROWS, MARKED_DEPTH>
#define RightMatrix fcoopmatNV<16, gl_ScopeSubgroup, MARKED_DEPTH, MATRIX_COLUMNS>
#define SumMatrix fcoopmatNV<32, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_COLUMNS>
/* clang-format on */

#define MULTIPLY_ADD coopMatMulAddNV

/* Each takes a matrix, a shared array of uvec4, the index in that of the first element, the uvec4s from one row to the
 * next, and a constant that is true if those are columns instead. All are the same in the whole subgroup. */
#define LOAD_MATRIX coopMatLoadNV
#define STORE_MATRIX coopMatStoreNV

/* As barrier(), within the subgroup. */
void
subgroup_barrier ()
{
  controlBarrier (gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

uvec4
pack_halves (float values[8])
{
  uvec4 halves;

  UNROLL
  for (int i = 0; i < 4; i++)
    halves[i] = packFloat2x16 (f16vec2 (values[2 * i], values[2 * i + 1]));
  return halves;
}
