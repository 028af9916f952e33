/* Folding runs a kernel whose grid has more workgroups along an axis than the device allows.
 *
 * The grid's workgroups are numbered, x first. The device runs another grid that it does allow, of at least as many,
 * with a folded module. There each workgroup works out from its number where it lies in the true grid, and those past
 * the last one end at once. With a limit of 4, a grid of 7 × 1 runs as 4 × 2:
 *
 *   0 1 2 3
 *   4 5 6 -
 *
 * The module reads the true counts from one more buffer, and takes the device's grid as it comes. So one pipeline
 * serves every size, the shader keeps all of its push constants, and the host need not know the counts: a kernel may
 * write both them and the arguments of an indirect dispatch.
 *
 * These functions have no state, so any thread may call them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-shader.h"

/* The buffer of counts holds the true number of workgroups in x, y and z as 32-bit integers, none of them 0, and
 * padding. Neither grid may have more than 2³² workgroups. */
#define GSCHED_FOLD_COUNTS_BYTES 16

/* Counts the workgroups for @size invocations. Returns whether the device allows them only folded. */
static inline gboolean
gsched_fold_is_needed (const GschedFootprint *footprint,
                       const guint64 size[3],
                       const GschedLimits *limits,
                       guint64 counts[3])
{
  gboolean is_past_limit = FALSE;
  gboolean is_empty = FALSE;

  for (guint axis = 0; axis < 3; axis++)
    {
      counts[axis] = gsched_divide_up (size[axis], footprint->workgroup[axis]);
      is_past_limit |= counts[axis] > limits->max_workgroups[axis];
      is_empty |= counts[axis] == 0;
    }
  return is_past_limit && !is_empty;
}

/* Chooses the grid that the device runs for @counts workgroups. Returns FALSE if there is none. */
gboolean gsched_fold_choose_grid (const guint64 counts[3], const GschedLimits *limits, guint32 grid[3]);
/* Chooses the binding of the counts, in the shader's last set. Returns FALSE if the device allows no further buffer. */
gboolean gsched_fold_choose_binding (const GschedShader *shader, const GschedLimits *limits, GschedBinding *counts);

/* Makes the folded module of the valid @code (gsched-spirv-fold.c). It has the one entry point @entry_point, and is for
 * the specialization constants that gave @footprint. */
GBytes *gsched_spirv_fold (GBytes *code,
                           const char *entry_point,
                           const GschedFootprint *footprint,
                           const GschedBinding *counts);
