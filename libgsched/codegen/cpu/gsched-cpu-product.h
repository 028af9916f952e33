/* How the CPU runs a product: what gsched-cpu-product-plan.c decides, and gsched-cpu-product.c does.
 *
 * The operand whose elements are broadcast is called a, and its axes the rows. Vectors lie along the columns of b.
 * Either of the kernel's operands may be a.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-epilogue.h"
#include "codegen/cpu/gsched-cpu-packing.h"
#include "codegen/cpu/gsched-cpu-templates.h"

/* Which of the GschedProductLoops multiplies. */
typedef enum
{
  GSCHED_METHOD_PACKED,
  GSCHED_METHOD_ROWS,
  GSCHED_METHOD_DOTS,
} GschedProductMethod;

typedef struct
{
  GschedProductMethod method;
  GschedMultiplyFunc multiply;
  guint a; /* which operand that is */
  GschedAxisSpan inner;
  gint64 depth; /* of a block */

  gint64 run_length;   /* of a's taps, if the kernel has a table of them */
  GschedPanels panels; /* of b, if their width is not 0 */

  /* These two of a block of b that is packed while the kernel runs. */
  gint64 pitch;
  gint64 n_taps; /* if above 1, it has this many positions of the faster inner axes for each of the slowest */

  /* Consecutive units are the same tile of this many matrices. */
  gint64 n_interleaved;

  gint64 sums_pitch;
  gint64 n_strip_rows;
  GschedEpiloguePlan epilogue;
  gboolean runs_chain; /* the microkernel does, and then a strip is a whole tile */
} GschedProductPlan;

void
gsched_cpu_run_product (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first_unit, gint64 past_unit);
