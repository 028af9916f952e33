/* The templates of the kernel IR, as the CPU runs them. Each cuts its work into units, and runs some of them. How it
 * cuts may depend on the number of workers, but the order in which it adds never does.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-pairwise.h"
#include "codegen/cpu/gsched-cpu-taps.h"
#include "codegen/cpu/gsched-interpreter.h"

typedef struct _GschedCpuKernel GschedCpuKernel;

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
  GschedTapTable *taps; /* may be NULL */
  gpointer plan;        /* what else it has decided; freed with g_free() */
};

void gsched_cpu_plan_map (GschedCpuKernel *self);
void gsched_cpu_plan_scatter (GschedCpuKernel *self);
void gsched_cpu_plan_reduce (GschedCpuKernel *self); /* or a scan */
void gsched_cpu_plan_product (GschedCpuKernel *self);
void gsched_cpu_plan_sort (GschedCpuKernel *self);
void gsched_cpu_plan_histogram (GschedCpuKernel *self);
void gsched_cpu_plan_distribute (GschedCpuKernel *self);
void gsched_cpu_plan_rows (GschedCpuKernel *self);
void gsched_cpu_plan_attention (GschedCpuKernel *self);
/* These two take a product with few rows or a reduction, and return whether it suits. */
gboolean gsched_cpu_plan_depthwise (GschedCpuKernel *self);
gboolean gsched_cpu_plan_stencil (GschedCpuKernel *self);

/* Whether gsched_cpu_plan_depthwise() takes a product or a reduction. */
gboolean gsched_cpu_has_channels_last (const GschedKernelIr *ir);
