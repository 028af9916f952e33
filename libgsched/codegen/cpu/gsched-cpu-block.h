/* The indices that the CPU works on at a time, and how affine addresses run through them.
 *
 * A block has rows and columns, each a span of positions along some of a kernel's axes. It falls into patches, in which
 * an affine has one stride down and one across. So a load copies rectangles, and needs no array of addresses.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-arithmetic.h"
#include "codegen/cpu/gsched-loops.h"

/* The first multiple of GSCHED_VECTOR_BYTES from @address on. */
static inline guint8 *
gsched_align_to_vector (guint8 *address)
{
  return address + -(guintptr) address % GSCHED_VECTOR_BYTES;
}

/* The axes from @first up to @past, whose indices count as the digits of one number, the position. */
typedef struct
{
  guint first;
  guint past;
} GschedAxes;

static inline GschedAxes
gsched_axes_of_role (const GschedKernelIr *kernel, GschedAxisRole role)
{
  return (GschedAxes){ .first = kernel->first_axes[role], .past = kernel->first_axes[role + 1] };
}

static inline guint64
gsched_axes_to_bits (GschedAxes axes)
{
  return ((guint64) 1 << axes.past) - ((guint64) 1 << axes.first);
}

gint64 gsched_axes_count (const GschedKernelIr *kernel, GschedAxes axes);
/* Returns whether each step of the position moves @affine by the same @stride. That is 0 if there are no axes. */
gboolean
gsched_axes_find_stride (const GschedKernelIr *kernel, GschedAxes axes, const GschedAffine *affine, gint64 *stride);

typedef struct
{
  GschedAxes axes;
  gint64 first;
  gint64 count;
} GschedAxisSpan;

#define GSCHED_ONE_ROW ((GschedAxisSpan){ .count = 1 })

/* At most @count positions of @span, after the first @skip. */
static inline GschedAxisSpan
gsched_span_cut (GschedAxisSpan span, gint64 skip, gint64 count)
{
  return (GschedAxisSpan){ .axes = span.axes, .first = span.first + skip, .count = MIN (count, span.count - skip) };
}

static inline GschedAxisSpan
gsched_span_of_axes (const GschedKernelIr *kernel, GschedAxes axes)
{
  return (GschedAxisSpan){ .axes = axes, .count = gsched_axes_count (kernel, axes) };
}

static inline GschedAxisSpan
gsched_span_of_role (const GschedKernelIr *kernel, GschedAxisRole role)
{
  return gsched_span_of_axes (kernel, gsched_axes_of_role (kernel, role));
}

typedef struct
{
  GschedAxisSpan rows;
  GschedAxisSpan columns;
} GschedLaneBlock;

/* The length of about equal parts of @count, rounded up to a multiple of @multiple. */
static inline gint64
gsched_share_out (gint64 count, gint64 n_parts, gint64 multiple)
{
  return (gint64) gsched_align_up (gsched_divide_up (count, n_parts), multiple);
}

/* All of some axes, cut into blocks of one size. The blocks are numbered along the columns first. */
typedef struct
{
  GschedLaneBlock whole;
  gint64 n_rows; /* these two of a block */
  gint64 n_columns;
  gint64 n_across;
  gint64 count;
} GschedLaneBlocks;

GschedLaneBlocks gsched_blocks_new (GschedLaneBlock whole, gint64 n_rows, gint64 n_columns);
/* With the fastest of @axes as the columns, in blocks of at most GSCHED_MAX_LANES that suit @formula's loads. */
GschedLaneBlocks gsched_blocks_for_lanes (const GschedKernelIr *kernel, const GschedFormula *formula, GschedAxes axes);
GschedLaneBlock gsched_blocks_get (const GschedLaneBlocks *self, gint64 number);

/* Where a thread is in a kernel's loops. */
typedef struct
{
  const GschedKernelIr *kernel;
  const gint64 *lengths; /* of the axes: the kernel's, unless a template goes beyond them */
  GschedLaneBlock block;
  gint64 indices[GSCHED_MAX_KERNEL_AXES]; /* of the block's first lane */
} GschedCpuCursor;

void gsched_cursor_init (GschedCpuCursor *self, const GschedKernelIr *kernel);
/* Sets the indices of some axes, which the following blocks keep unless they lie along them. */
void gsched_cursor_seek (GschedCpuCursor *self, GschedAxes axes, gint64 position);
void gsched_cursor_enter (GschedCpuCursor *self, const GschedLaneBlock *block);
/* At the block's first lane. Arithmetic on affines wraps round. */
guint64 gsched_cursor_evaluate (const GschedCpuCursor *self, const GschedAffine *affine);

/* An address, and the bounds of a window with a few padded axes. */
#define GSCHED_MAX_PATCH_AFFINES 5

/* Goes through a span in runs, along which each affine has one stride. */
typedef struct
{
  gint64 first; /* of the run, within the span */
  gint64 count;
  guint64 offsets[GSCHED_MAX_PATCH_AFFINES]; /* from the span's first position to the run's */
  gint64 strides[GSCHED_MAX_PATCH_AFFINES];

  /* private */
  guint first_axis; /* of those that a run goes along */
  gint64 position;  /* along those */
  gint64 length;
  gint64 indices[GSCHED_MAX_KERNEL_AXES]; /* of the slower ones */
} GschedPatchRun;

typedef struct
{
  const GschedCpuCursor *cursor;
  const GschedAffine *const *affines;
  guint n_affines;
  guint64 origins[GSCHED_MAX_PATCH_AFFINES];
  GschedPatchRun rows;
  GschedPatchRun columns;
} GschedPatch;

/* Starts at the first patch of the cursor's block. */
void gsched_patch_begin (GschedPatch *self,
                         const GschedCpuCursor *cursor,
                         const GschedAffine *const *affines,
                         guint n_affines);
/* Returns FALSE after the last. */
gboolean gsched_patch_next (GschedPatch *self);

/* An affine at the patch's first lane. */
static inline guint64
gsched_patch_get_start (const GschedPatch *self, guint affine)
{
  return self->origins[affine] + self->rows.offsets[affine] + self->columns.offsets[affine];
}

static inline gint64
gsched_patch_get_lane (const GschedPatch *self, gint64 pitch)
{
  return self->rows.first * pitch + self->columns.first;
}

/* With the strides of the first affine. */
static inline GschedLaneRect
gsched_patch_get_rectangle (const GschedPatch *self, gint64 pitch)
{
  return (GschedLaneRect){
    .n_rows = self->rows.count,
    .n_columns = self->columns.count,
    .pitch = pitch,
    .row_stride = self->rows.strides[0],
    .stride = self->columns.strides[0],
  };
}

/* Whether the first affine runs through the whole block as it does through the rows of a matrix. */
static inline gboolean
gsched_patch_is_matrix (const GschedPatch *self)
{
  const GschedLaneBlock *block = &self->cursor->block;

  return self->rows.count == block->rows.count && self->columns.count == block->columns.count &&
         (self->columns.strides[0] == 1 || self->columns.count == 1);
}
