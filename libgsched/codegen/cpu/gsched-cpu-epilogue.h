/* Runs the result's formula of a kernel on strips of a tile, while their sums are in the first-level cache.
 *
 * Most epilogues of networks are a chain (gsched-loops.h), such as a bias, a residual and an activation, which takes
 * one pass over the strip. Any other goes to the interpreter, which takes a pass for each instruction.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-interpreter.h"

/* Where the operand of a link comes from. */
typedef struct
{
  const GschedAffine *address; /* NULL for a literal */
  guint32 argument;
  float literal;
} GschedLinkSource;

/* It never changes, so any thread may use it. */
typedef struct
{
  const GschedCpuFormula *formula;
  gboolean is_chain;
  GschedChain chain; /* without its pointers */
  GschedLinkSource sources[GSCHED_MAX_LINKS];
  const GschedAffine *target;

  /* A map has no sums, so its chain begins with one of its loads. */
  GschedLinkSource input;
  gint64 input_pitch;
} GschedEpiloguePlan;

/* For tiles whose rows and columns lie along those axes. */
void gsched_epilogue_plan_init (GschedEpiloguePlan *self,
                                const GschedCpuFormula *formula,
                                GschedAxes rows,
                                GschedAxes columns);

/* It is for one thread, and lives on its stack. */
typedef struct
{
  const GschedEpiloguePlan *plan;
  gpointer const *arguments;
  GschedLaneBlock tile;
  GschedChain chain;
  GschedInterpreter interpreter; /* a chain uses only its cursor */
} GschedEpilogue;

void gsched_epilogue_init (GschedEpilogue *self,
                           const GschedEpiloguePlan *plan,
                           gpointer const *arguments,
                           gint64 max_lanes);
void gsched_epilogue_clear (GschedEpilogue *self);

/* Goes to a tile, at @position along the axes @outer, which are the result's others. */
void gsched_epilogue_enter (GschedEpilogue *self, GschedAxes outer, gint64 position, const GschedLaneBlock *tile);
/* Stores @n_rows rows of the tile, after the first @skip. @sums has only those. */
void gsched_epilogue_store (GschedEpilogue *self, gint64 skip, gint64 n_rows, GschedMatrix sums);
/* What stands for the tile's sums in a map's chain. */
GschedMatrix gsched_epilogue_find_input (const GschedEpilogue *self);

/* The rows of a strip: as many as the interpreter takes at once, in whole tiles of the microkernels. */
static inline gint64
gsched_count_strip_rows (gint64 n_columns)
{
  return MAX (GSCHED_MAX_LANES / GSCHED_TILE_ROWS / n_columns, 1) * GSCHED_TILE_ROWS;
}
