/* The templates of the kernel IR, as the CPU runs them. Each cuts its work into units, and runs some of them. How it
 * cuts may depend on the number of workers, but the order in which it adds never does.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-kernel.h"
#include "codegen/cpu/gsched-interpreter.h"

typedef void (*GschedCpuRunFunc) (const GschedCpuKernel *self,
                                  gpointer const *arguments,
                                  gint64 first_unit,
                                  gint64 past_unit);

struct _GschedCpuKernel
{
  GschedKernelIr *ir;
  const GschedCpuLoops *loops;
  guint n_workers;
  GschedCpuFormula operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedCpuFormula result;

  /* The template sets these. */
  GschedCpuRunFunc run;
  gint64 n_units;
  GschedLaneBlocks blocks;
  gpointer plan; /* what else it has decided; freed with g_free() */
};

/* With the loops of any instruction set that the processor has. */
GschedCpuKernel *
gsched_cpu_kernel_new_with_loops (GschedKernelIr *kernel, guint n_workers, const GschedCpuLoops *loops);

void gsched_cpu_plan_map (GschedCpuKernel *self);
void gsched_cpu_plan_scatter (GschedCpuKernel *self);
void gsched_cpu_plan_reduce (GschedCpuKernel *self); /* or a scan */
void gsched_cpu_plan_product (GschedCpuKernel *self);
void gsched_cpu_plan_sort (GschedCpuKernel *self);

/* Combines many terms in halves, so that the error of a sum grows as the logarithm of their number. */
typedef struct
{
  /* Sets @totals to the combination of a span of at most @max_terms. */
  void (*combine_span) (gpointer data, GschedAxisSpan terms, gpointer totals);
  gpointer data;
  gint64 max_terms;
  GschedLanesFunc combine;
  gint64 n_totals;
} GschedPairwise;

void gsched_pairwise_run (const GschedPairwise *self, GschedAxisSpan terms, gpointer totals);
