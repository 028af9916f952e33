/* A load at an affine address, masked by nothing but bounds on other affines: a matrix, a slice, a padded view or the
 * windows of a convolution. It is done by copying rectangles, with no lanes for its address or its mask.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-block.h"

typedef struct
{
  const GschedCpuLoops *loops;
  const GschedFormatLoops *format;
  guint32 argument;
  GschedScalar type;
  gint64 element_size;
  guint64 fill; /* the lane where a bound is broken */

  /* The address, and then those that must be from 0 up to their length. */
  guint n_affines;
  const GschedAffine *affines[GSCHED_MAX_PATCH_AFFINES];
  guint64 lengths[GSCHED_MAX_PATCH_AFFINES];
} GschedCpuWindow;

/* A number as the first bytes of the result. */
guint64 gsched_lane_from_number (GschedScalar type, GschedNumber number);

/* Returns whether the instruction is such a load, or a choice by its mask between it and a literal. */
gboolean gsched_cpu_window_init (GschedCpuWindow *self,
                                 const GschedCpuLoops *loops,
                                 const GschedKernelIr *kernel,
                                 const GschedFormula *formula,
                                 guint32 instruction);

/* Returns whether the argument's own memory has the lanes of the cursor's block, as a matrix. */
gboolean gsched_cpu_window_find (const GschedCpuWindow *self,
                                 const GschedCpuCursor *cursor,
                                 gconstpointer elements,
                                 GschedMatrix *matrix);
void gsched_cpu_window_load (
    const GschedCpuWindow *self, const GschedCpuCursor *cursor, gconstpointer elements, gpointer lanes, gint64 pitch);

static inline gboolean
gsched_computes (const GschedInstruction *instruction, GschedOpcode opcode)
{
  return instruction->kind == GSCHED_INSTRUCTION_COMPUTE && instruction->opcode == opcode;
}
