/* Chooses the grid of a folded dispatch, and the binding of its counts.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-fold.h"

gboolean
gsched_fold_choose_grid (const guint64 counts[3], const GschedLimits *limits, guint32 grid[3])
{
  guint64 max_x = MIN (limits->max_workgroups[0], G_MAXUINT32);
  guint64 max_y = MIN (limits->max_workgroups[1], G_MAXUINT32);
  guint64 total = 1;
  guint64 x, y, z;

  /* A folded module numbers its workgroups in 32 bits. */
  for (guint axis = 0; axis < 3; axis++)
    if (!g_uint64_checked_mul (&total, total, counts[axis]) || total > G_MAXUINT32)
      return FALSE;
  gsched_assert (total > 0);
  if (max_x == 0 || max_y == 0)
    return FALSE;

  /* The fewest rows, and then the shortest, leave less than one surplus workgroup for each row. */
  z = gsched_divide_up (total, max_x * max_y);
  y = gsched_divide_up (total, max_x * z);
  x = gsched_divide_up (total, y * z);
  gsched_assert (x <= max_x && y <= max_y && x * y * z >= total);

  grid[0] = x;
  grid[1] = y;
  grid[2] = z;
  return z <= limits->max_workgroups[2] && x * y * z - 1 <= G_MAXUINT32;
}

/* Whether the shader declares anything at the place of @wanted, even if it does not use it. */
static gboolean
is_declared (const GschedShader *shader, const GschedBinding *wanted)
{
  GSCHED_EACH (block, &shader->blocks)
    if (block->set == wanted->set && block->binding == wanted->binding)
      return TRUE;
  GSCHED_EACH (variable, &shader->images.variables)
    if (variable->set == wanted->set && variable->binding == wanted->binding)
      return TRUE;
  return FALSE;
}

gboolean
gsched_fold_choose_binding (const GschedShader *shader, const GschedLimits *limits, GschedBinding *counts)
{
  GschedDescriptorCounts used = gsched_shader_count_descriptors (shader);

  *counts = (GschedBinding){
    .set = MAX (used.n_sets, 1) - 1,
    .access = GSCHED_ACCESS_READ,
    .min_bytes = GSCHED_FOLD_COUNTS_BYTES,
  };
  while (is_declared (shader, counts))
    counts->binding++;

  /* Every invocation reads the same few bytes, which is what uniform buffers are fast at. */
  if (used.by_kind[GSCHED_BINDING_UNIFORM_BUFFER] < limits->max_uniform_buffers)
    {
      counts->kind = GSCHED_BINDING_UNIFORM_BUFFER;
      return TRUE;
    }
  return used.by_kind[GSCHED_BINDING_STORAGE_BUFFER] < limits->max_storage_buffers;
}
