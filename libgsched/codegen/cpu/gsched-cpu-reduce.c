/* Reductions and scans. The lanes are neighbouring results, and the inner axes are gone through one index at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

/* The running totals of a block of results. */
typedef struct
{
  GschedScalar type;
  GschedLanesFunc widen, combine, narrow;
  guint64 arrays[3][GSCHED_MAX_LANES];
  guint64 *totals, *spare;
} Totals;

static void
totals_init (Totals *self, const GschedKernelIr *ir)
{
  /* A sum of f32 in f64 is as good as one in blocks. */
  self->type = ir->combined == GSCHED_SCALAR_F32 ? GSCHED_SCALAR_F64 : ir->combined;
  self->widen = gsched_lanes_find_cast (ir->combined, self->type);
  self->combine = gsched_lanes_find_opcode (ir->opcode, self->type);
  self->narrow = gsched_lanes_find_cast (self->type, ir->combined);
  self->totals = self->arrays[0];
  self->spare = self->arrays[1];
}

static void
totals_add (Totals *self, gconstpointer lanes, guint count, gboolean is_first)
{
  guint64 *earlier = self->totals;

  self->widen (is_first ? self->totals : self->arrays[2], lanes, NULL, NULL, count);
  if (is_first)
    return;
  self->combine (self->spare, earlier, self->arrays[2], NULL, count);
  self->totals = self->spare;
  self->spare = earlier;
}

static guint64
count_blocks (const GschedCpuKernel *self)
{
  return gsched_divide_up (gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER), GSCHED_MAX_LANES);
}

static void
run_blocks (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_block, gint64 past_block)
{
  const GschedKernelIr *ir = self->ir;
  GschedAxes outer = gsched_axes_of_roles (ir, GSCHED_AXIS_OUTER, GSCHED_AXIS_OUTER);
  GschedAxes inner = gsched_axes_of_roles (ir, GSCHED_AXIS_INNER, GSCHED_AXIS_INNER);
  gint64 n_outer = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER);
  gint64 n_inner = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  g_auto (GschedInterpreter) operand = { 0 };
  g_auto (GschedInterpreter) result = { 0 };
  Totals totals;

  totals_init (&totals, ir);
  gsched_interpreter_init (&operand, &self->operands[0], arguments, n_outer);
  gsched_interpreter_init (&result, &self->result, arguments, n_outer);
  for (gint64 block = first_block; block < past_block; block++)
    for (gint64 position = 0; position < n_inner; position++)
      {
        gint64 first = block * GSCHED_MAX_LANES;
        guint count = MIN (n_outer - first, GSCHED_MAX_LANES);

        gsched_interpreter_seek (&operand, inner, position);
        totals_add (&totals, gsched_interpreter_run (&operand, outer, first, count, NULL), count, position == 0);
        if (ir->template == GSCHED_TEMPLATE_REDUCE && position + 1 < n_inner)
          continue;
        totals.narrow (totals.spare, totals.totals, NULL, NULL, count);
        gsched_interpreter_seek (&result, inner, position);
        gsched_interpreter_store (&result, outer, first, count, totals.spare);
      }
}

const GschedCpuTemplate gsched_cpu_reduce = { .count_units = count_blocks, .run = run_blocks };
const GschedCpuTemplate gsched_cpu_scan = { .count_units = count_blocks, .run = run_blocks };
