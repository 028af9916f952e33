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

gboolean
gsched_fold_choose_binding (const GschedBindings *bindings, const GschedLimits *limits, GschedBinding *counts)
{
  guint64 n_uniform = 0;

  *counts = (GschedBinding){ .access = GSCHED_ACCESS_READ, .min_bytes = GSCHED_FOLD_COUNTS_BYTES };
  if (bindings->len > 0)
    counts->set = gsched_vector_last (bindings)->set;

  /* The bindings ascend, so this finds the first number that the set has free. */
  GSCHED_EACH (binding, bindings)
    {
      if (binding->set == counts->set && binding->binding == counts->binding)
        counts->binding++;
      if (binding->kind == GSCHED_BINDING_UNIFORM_BUFFER)
        n_uniform++;
    }

  /* Every invocation reads the same few bytes, which is what uniform buffers are fast at. */
  counts->kind =
      n_uniform < limits->max_uniform_buffers ? GSCHED_BINDING_UNIFORM_BUFFER : GSCHED_BINDING_STORAGE_BUFFER;
  return counts->kind == GSCHED_BINDING_UNIFORM_BUFFER || bindings->len - n_uniform < limits->max_storage_buffers;
}
