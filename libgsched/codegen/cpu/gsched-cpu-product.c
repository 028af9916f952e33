/* Products, a row of results at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

static guint64
count_rows (const GschedCpuKernel *self)
{
  return gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER) * gsched_kernel_ir_count (self->ir, GSCHED_AXIS_ROW);
}

static void
run_rows (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_row, gint64 past_row)
{
  const GschedKernelIr *ir = self->ir;
  GschedAxes rows = gsched_axes_of_roles (ir, GSCHED_AXIS_OUTER, GSCHED_AXIS_ROW);
  GschedAxes columns = gsched_axes_of_roles (ir, GSCHED_AXIS_COLUMN, GSCHED_AXIS_COLUMN);
  GschedAxes inner = gsched_axes_of_roles (ir, GSCHED_AXIS_INNER, GSCHED_AXIS_INNER);
  gint64 n_columns = gsched_kernel_ir_count (ir, GSCHED_AXIS_COLUMN);
  gint64 n_inner = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);
  GschedLanesFunc multiply = gsched_lanes_find_opcode (GSCHED_OPCODE_MUL, ir->combined);
  GschedLanesFunc add = gsched_lanes_find_opcode (GSCHED_OPCODE_ADD, ir->combined);
  g_auto (GschedInterpreter) a = { 0 };
  g_auto (GschedInterpreter) b = { 0 };
  g_auto (GschedInterpreter) result = { 0 };
  guint64 terms[GSCHED_MAX_LANES], sums[2][GSCHED_MAX_LANES];

  gsched_interpreter_init (&a, &self->operands[0], arguments, n_columns);
  gsched_interpreter_init (&b, &self->operands[1], arguments, n_columns);
  gsched_interpreter_init (&result, &self->result, arguments, n_columns);
  for (gint64 row = first_row; row < past_row; row++)
    for (gint64 first = 0; first < n_columns; first += GSCHED_MAX_LANES)
      {
        guint count = MIN (n_columns - first, GSCHED_MAX_LANES);

        gsched_interpreter_seek (&a, rows, row);
        gsched_interpreter_seek (&b, rows, row);
        gsched_interpreter_seek (&result, rows, row);
        memset (sums[0], 0, sizeof sums[0]);
        for (gint64 k = 0; k < n_inner; k++)
          {
            gsched_interpreter_seek (&a, inner, k);
            gsched_interpreter_seek (&b, inner, k);
            multiply (terms, gsched_interpreter_run (&a, columns, first, count, NULL),
                      gsched_interpreter_run (&b, columns, first, count, NULL), NULL, count);
            add (sums[(k + 1) % 2], sums[k % 2], terms, NULL, count);
          }
        gsched_interpreter_store (&result, columns, first, count, sums[n_inner % 2]);
      }
}

const GschedCpuTemplate gsched_cpu_product = { .count_units = count_rows, .run = run_rows };
