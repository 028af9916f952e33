/* Cuts a kernel's loops into blocks, and blocks into patches.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-block.h"

/* The side of a block that is read down its columns. Each cache line that it touches is used up. */
#define TRANSPOSED_SIDE 32

gint64
gsched_axes_count (const GschedKernelIr *kernel, GschedAxes axes)
{
  gint64 count = 1;

  for (guint axis = axes.first; axis < axes.past; axis++)
    count *= kernel->lengths[axis];
  return count;
}

gboolean
gsched_axes_find_stride (const GschedKernelIr *kernel, GschedAxes axes, const GschedAffine *affine, gint64 *stride)
{
  *stride = axes.first < axes.past ? affine->strides[axes.past - 1] : 0;
  for (guint axis = axes.first + 1; axis < axes.past; axis++)
    if ((guint64) affine->strides[axis - 1] != (guint64) affine->strides[axis] * kernel->lengths[axis])
      return FALSE;
  return TRUE;
}

/* A division takes as long as a small block's arithmetic, and one of 64 bits three times that on some processors. */
static inline gint64
divide (gint64 dividend, gint64 divisor)
{
  gsched_assert (divisor > 0);

  if (dividend < divisor)
    return 0;
  if (dividend <= G_MAXUINT32)
    return (guint32) dividend / (guint32) divisor;
  return dividend / divisor;
}

/* Blocks */

GschedLaneBlocks
gsched_blocks_new (GschedLaneBlock whole, gint64 n_rows, gint64 n_columns)
{
  GschedLaneBlocks self = {
    .whole = whole,
    .n_rows = MIN (n_rows, whole.rows.count),
    .n_columns = MIN (n_columns, whole.columns.count),
    .n_across = divide (whole.columns.count - 1, n_columns) + 1,
  };

  self.count = self.n_across * (divide (whole.rows.count - 1, n_rows) + 1);
  return self;
}

static gboolean
loads_down_columns (const GschedKernelIr *kernel, const GschedFormula *formula, guint column_axis)
{
  GSCHED_EACH (load, &formula->instructions)
    {
      const GschedInstruction *address;
      const gint64 *strides;

      if (load->kind != GSCHED_INSTRUCTION_LOAD)
        continue;
      address = &formula->instructions.data[load->operands[0]];
      if (address->kind != GSCHED_INSTRUCTION_AFFINE)
        continue;
      strides = kernel->affines.data[address->affine].strides;
      if (strides[column_axis - 1] == 1 && strides[column_axis] >= TRANSPOSED_SIDE)
        return TRUE;
    }
  return FALSE;
}

GschedLaneBlocks
gsched_blocks_for_lanes (const GschedKernelIr *kernel, const GschedFormula *formula, GschedAxes axes)
{
  guint column_axis = axes.past - (axes.first < axes.past);
  GschedLaneBlock whole = {
    .rows = gsched_span_of_axes (kernel, (GschedAxes){ .first = axes.first, .past = column_axis }),
    .columns = gsched_span_of_axes (kernel, (GschedAxes){ .first = column_axis, .past = axes.past }),
  };
  gint64 n_columns = MIN (whole.columns.count, GSCHED_MAX_LANES);

  if (whole.rows.count > 1 && loads_down_columns (kernel, formula, column_axis))
    n_columns = MIN (n_columns, TRANSPOSED_SIDE);
  return gsched_blocks_new (whole, GSCHED_MAX_LANES / n_columns, n_columns);
}

GschedLaneBlock
gsched_blocks_get (const GschedLaneBlocks *self, gint64 number)
{
  gint64 down = divide (number, self->n_across);
  gint64 across = number - down * self->n_across;

  return (GschedLaneBlock){
    .rows = gsched_span_cut (self->whole.rows, down * self->n_rows, self->n_rows),
    .columns = gsched_span_cut (self->whole.columns, across * self->n_columns, self->n_columns),
  };
}

/* Cursors */

void
gsched_cursor_init (GschedCpuCursor *self, const GschedKernelIr *kernel)
{
  self->kernel = kernel;
  self->lengths = kernel->lengths;
  memset (self->indices, 0, kernel->n_axes * sizeof *self->indices);
}

void
gsched_cursor_seek (GschedCpuCursor *self, GschedAxes axes, gint64 position)
{
  for (guint axis = axes.past; axis-- > axes.first;)
    {
      gint64 quotient = divide (position, self->lengths[axis]);

      self->indices[axis] = position - quotient * self->lengths[axis];
      position = quotient;
    }
  gsched_assert (position == 0);
}

void
gsched_cursor_enter (GschedCpuCursor *self, const GschedLaneBlock *block)
{
  gsched_assert (block->rows.count > 0 && block->columns.count > 0);

  self->block = *block;
  gsched_cursor_seek (self, block->rows.axes, block->rows.first);
  gsched_cursor_seek (self, block->columns.axes, block->columns.first);
}

guint64
gsched_cursor_evaluate (const GschedCpuCursor *self, const GschedAffine *affine)
{
  guint64 value = affine->offset;

  for (guint axis = 0; axis < self->kernel->n_axes; axis++)
    value += (guint64) self->indices[axis] * affine->strides[axis];
  return value;
}

/* Patches */

/* Whether a step along the axis before the run's goes on where the run ends, in each affine. */
static inline gboolean
can_lengthen (const GschedPatch *patch, const GschedPatchRun *run)
{
  for (guint i = 0; i < patch->n_affines; i++)
    if ((guint64) patch->affines[i]->strides[run->first_axis - 1] != (guint64) run->strides[i] * run->length)
      return FALSE;
  return TRUE;
}

static inline void
run_begin (GschedPatchRun *run, const GschedPatch *patch, const GschedAxisSpan *span)
{
  const gint64 *lengths = patch->cursor->lengths;
  const gint64 *indices = patch->cursor->indices;

  run->first = 0;
  run->count = span->count;
  for (guint i = 0; i < patch->n_affines; i++)
    {
      run->offsets[i] = 0;
      run->strides[i] = span->count > 1 ? patch->affines[i]->strides[span->axes.past - 1] : 0;
    }
  if (span->count == 1)
    return;

  run->first_axis = span->axes.past - 1;
  run->position = indices[run->first_axis];
  run->length = lengths[run->first_axis];
  while (run->position + span->count > run->length && can_lengthen (patch, run))
    {
      run->first_axis--;
      run->position += indices[run->first_axis] * run->length;
      run->length *= lengths[run->first_axis];
    }

  run->count = MIN (span->count, run->length - run->position);
  for (guint axis = span->axes.first; axis < run->first_axis; axis++)
    run->indices[axis] = indices[axis];
}

static inline void
run_step (GschedPatchRun *run, const GschedPatch *patch, guint axis, gint64 distance)
{
  run->indices[axis] += distance;
  for (guint i = 0; i < patch->n_affines; i++)
    run->offsets[i] += (guint64) distance * patch->affines[i]->strides[axis];
}

static inline gboolean
run_next (GschedPatchRun *run, const GschedPatch *patch, const GschedAxisSpan *span)
{
  guint axis;

  if (run->first + run->count == span->count)
    return FALSE;

  run->first += run->count;
  run->count = MIN (span->count - run->first, run->length);
  for (guint i = 0; i < patch->n_affines; i++)
    run->offsets[i] -= (guint64) run->position * run->strides[i];
  run->position = 0;

  /* Each axis that is at its end starts again, and the next slower one takes a step. */
  for (axis = run->first_axis - 1; run->indices[axis] + 1 == patch->cursor->lengths[axis]; axis--)
    run_step (run, patch, axis, -run->indices[axis]);
  run_step (run, patch, axis, 1);
  return TRUE;
}

void
gsched_patch_begin (GschedPatch *self,
                    const GschedCpuCursor *cursor,
                    const GschedAffine *const *affines,
                    guint n_affines)
{
  gsched_assert (n_affines > 0 && n_affines <= GSCHED_MAX_PATCH_AFFINES);

  self->cursor = cursor;
  self->affines = affines;
  self->n_affines = n_affines;
  for (guint i = 0; i < n_affines; i++)
    self->origins[i] = gsched_cursor_evaluate (cursor, affines[i]);
  run_begin (&self->rows, self, &cursor->block.rows);
  run_begin (&self->columns, self, &cursor->block.columns);
}

gboolean
gsched_patch_next (GschedPatch *self)
{
  const GschedLaneBlock *block = &self->cursor->block;

  if (run_next (&self->columns, self, &block->columns))
    return TRUE;
  if (!run_next (&self->rows, self, &block->rows))
    return FALSE;
  run_begin (&self->columns, self, &block->columns);
  return TRUE;
}
