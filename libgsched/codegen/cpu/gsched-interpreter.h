/* Runs a formula on the CPU, for a block of indices at a time: each instruction is one loop over the block's lanes,
 * which lie row after row. One that is the same along the rows or the columns, such as a scale for each channel or the
 * index of a gathered row, is computed only once for each.
 *
 * An interpreter is for one thread, and lives on its stack.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-formula.h"

/* Aligned memory for one call. A small kernel's is on the stack, since malloc() would take longer than its work. */
typedef struct
{
  gpointer allocated;
  guint8 small[4096] __attribute__ ((aligned (GSCHED_VECTOR_BYTES)));
} GschedScratch;

static inline gpointer
gsched_scratch_init (GschedScratch *self, gsize size)
{
  self->allocated = NULL;
  if (size <= sizeof self->small)
    return self->small;
  self->allocated = g_malloc (size + GSCHED_VECTOR_BYTES);
  return gsched_align_to_vector (self->allocated);
}

static inline void
gsched_scratch_clear (GschedScratch *self)
{
  g_free (self->allocated);
}

/* Which ways an instruction's lanes differ in a block. They have one row, or one column, where they do not. */
typedef enum
{
  GSCHED_LANES_DOWN = 1 << 0,
  GSCHED_LANES_ACROSS = 1 << 1,
  GSCHED_LANES_ANY = 1 << 2, /* of a steady literal, whose slot is full of it */
} GschedLaneExtent;

typedef struct
{
  gconstpointer data;
  GschedLaneExtent extent;
  GschedScalar type;
} GschedLanes;

typedef struct
{
  GschedCpuCursor cursor;
  const GschedCpuFormula *formula;
  gpointer const *arguments;
  gint64 max_lanes;
  gint64 slot_size;
  guint8 *slots;
  GschedLanes *lanes; /* by instruction */
  gint64 n_rows;      /* these two of the block. The cursor has those of the step that is running */
  gint64 n_columns;
  GschedScratch scratch;
} GschedInterpreter;

/* It works on at most @max_lanes at a time, and at most GSCHED_MAX_LANES unless its formula has totals. */
void gsched_interpreter_init (GschedInterpreter *self,
                              const GschedCpuFormula *formula,
                              gpointer const *arguments,
                              gint64 max_lanes);
void gsched_interpreter_clear (GschedInterpreter *self);

/* Returns the lanes of the formula's value, which last until the next call. */
gconstpointer gsched_interpreter_run (GschedInterpreter *self, const GschedLaneBlock *block);
/* The same for a formula that has the instruction COMBINED, whose lanes those are. */
gconstpointer gsched_interpreter_run_on (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix combined);
/* After that, those of a scatter's address or mask. Each needs its own @spare, 1 or 2. */
gconstpointer gsched_interpreter_get (GschedInterpreter *self, guint32 instruction, guint spare);

/* These take a block of any size. */

/* Returns whether an argument's own memory has the formula's values. */
gboolean gsched_interpreter_find (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix *matrix);
void gsched_interpreter_copy (GschedInterpreter *self, const GschedLaneBlock *block, gpointer lanes, gint64 pitch);
/* Runs a result's formula, and stores its value. @combined has the lanes of that instruction, if there is one. */
void gsched_interpreter_store (GschedInterpreter *self, const GschedLaneBlock *block, GschedMatrix combined);
