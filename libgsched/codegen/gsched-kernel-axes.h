/* The axes of a kernel while it is being built. They live on the stack of the function that builds it.
 *
 * Each is a part of a whole: an axis of the result, one that is summed over, or the features. A whole starts as one
 * axis, and is split where that keeps a reshape affine. For a result of [24] that is a reshape of [3, 8], whole 0
 * becomes two axes of 3 and 8, and its index is 8 i0 + i1.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-evaluation.h"

/* The result's axes are the wholes from 0 on. Those that are summed over come next, and the features last. */
#define GSCHED_WHOLE_FIRST_INNER GSCHED_MAX_RANK
#define GSCHED_WHOLE_FEATURES (2 * GSCHED_MAX_RANK)

/* All zeros is none. The parts of one whole are neighbours, the slowest first. */
typedef struct
{
  guint count;
  gint64 lengths[GSCHED_MAX_KERNEL_AXES];
  guint wholes[GSCHED_MAX_KERNEL_AXES];
} GschedKernelAxes;

/* Adds the axes of @value from @first up to @past, as the wholes from @first_whole on. One of length 1 needs none. */
void
gsched_kernel_axes_add (GschedKernelAxes *axes, const GschedIrValue *value, guint first, guint past, guint first_whole);
/* Splits the axis that @builder asks for, if it does and there is room. Returns whether it has. */
gboolean gsched_kernel_axes_try_split (GschedKernelAxes *axes, const GschedFormulaBuilder *builder);
void gsched_kernel_axes_copy_to (const GschedKernelAxes *axes, GschedKernelIr *kernel);
/* The index along a whole, from those of its parts. */
GschedIndex gsched_kernel_axes_get_index (const GschedKernelAxes *axes, guint whole);

/* What the axes are for in a kernel's template, and their order in its loops. */
typedef struct
{
  GschedAxisRole roles[GSCHED_MAX_KERNEL_AXES]; /* by axis */
  guint order[GSCHED_MAX_KERNEL_AXES];
  guint count;
} GschedAxisOrder;

/* @evaluation has evaluated the result, which is stored with those @minor_axes. Returns FALSE if the axes do not go
 * through what the template combines in a plain nest of loops. */
gboolean gsched_kernel_axes_order (const GschedKernelAxes *axes,
                                   const GschedEvaluation *evaluation,
                                   guint32 minor_axes,
                                   GschedAxisOrder *order);
