/* The templates of the kernel IR, as the CPU runs them. Each says how its work falls into units, and runs some of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-kernel.h"
#include "codegen/cpu/gsched-interpreter.h"

typedef struct
{
  guint64 (*count_units) (const GschedCpuKernel *self);
  void (*run) (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_unit, gint64 past_unit);
} GschedCpuTemplate;

struct _GschedCpuKernel
{
  GschedKernelIr *ir;
  const GschedCpuTemplate *template;
  guint n_workers;
  guint64 n_units;
  GschedCpuFormula operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedCpuFormula result;
};

extern const GschedCpuTemplate gsched_cpu_map, gsched_cpu_scatter, gsched_cpu_reduce, gsched_cpu_product,
    gsched_cpu_scan, gsched_cpu_sort;
