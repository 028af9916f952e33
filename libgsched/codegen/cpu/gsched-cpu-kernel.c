/* Prepares a kernel's formulas, and hands its work to its template.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-kernel.h"

#include "codegen/cpu/gsched-cpu-templates.h"

GschedCpuKernel *
gsched_cpu_kernel_new_with_loops (GschedKernelIr *kernel, guint n_workers, const GschedCpuLoops *loops)
{
  static void (*const plans[]) (GschedCpuKernel *) = {
    [GSCHED_TEMPLATE_MAP] = gsched_cpu_plan_map,
    [GSCHED_TEMPLATE_SCATTER] = gsched_cpu_plan_scatter,
    [GSCHED_TEMPLATE_REDUCE] = gsched_cpu_plan_reduce,
    [GSCHED_TEMPLATE_PRODUCT] = gsched_cpu_plan_product,
    [GSCHED_TEMPLATE_SCAN] = gsched_cpu_plan_reduce,
    [GSCHED_TEMPLATE_SORT] = gsched_cpu_plan_sort,
    [GSCHED_TEMPLATE_ROWS] = gsched_cpu_plan_rows,
    [GSCHED_TEMPLATE_ATTENTION] = gsched_cpu_plan_attention,
    [GSCHED_TEMPLATE_HISTOGRAM] = gsched_cpu_plan_histogram,
    [GSCHED_TEMPLATE_DISTRIBUTE] = gsched_cpu_plan_distribute,
  };
  GschedCpuKernel *self = g_new0 (GschedCpuKernel, 1);

  self->ir = gsched_kernel_ir_ref (kernel);
  self->loops = loops;
  self->n_workers = MAX (n_workers, 1);
  for (guint i = 0; i < kernel->n_operands; i++)
    gsched_cpu_formula_init (&self->operands[i], loops, kernel, &kernel->operands[i]);
  gsched_cpu_formula_init (&self->result, loops, kernel, &kernel->result);
  plans[kernel->template](self);

  gsched_assert (self->run != NULL && self->n_units > 0);
  return self;
}

GschedCpuKernel *
gsched_cpu_kernel_new (GschedKernelIr *kernel, guint n_workers)
{
  return gsched_cpu_kernel_new_with_loops (kernel, n_workers, gsched_cpu_loops_get (0));
}

void
gsched_cpu_kernel_free (GschedCpuKernel *self)
{
  for (guint i = 0; i < self->ir->n_operands; i++)
    gsched_cpu_formula_clear (&self->operands[i]);
  gsched_cpu_formula_clear (&self->result);
  gsched_kernel_ir_unref (self->ir);
  g_free (self->taps);
  g_free (self->plan);
  g_free (self);
}

guint64
gsched_cpu_kernel_count_units (const GschedCpuKernel *self)
{
  return self->n_units;
}

void
gsched_cpu_kernel_run (const GschedCpuKernel *self, gpointer const *arguments, guint64 first_unit, guint64 past_unit)
{
  gsched_assert (first_unit < past_unit && past_unit <= (guint64) self->n_units);

  self->run (self, arguments, (gint64) first_unit, (gint64) past_unit);
}
