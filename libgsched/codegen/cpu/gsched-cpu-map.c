/* Maps and scatters: one formula for each index.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

static guint64
count_blocks (const GschedCpuKernel *self)
{
  return gsched_divide_up (gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER), GSCHED_MAX_LANES);
}

static void
run_map (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_block, gint64 past_block)
{
  gint64 first = first_block * GSCHED_MAX_LANES;
  gint64 past = MIN (past_block * GSCHED_MAX_LANES, gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER));
  g_auto (GschedInterpreter) result = { 0 };

  gsched_interpreter_init (&result, &self->result, arguments, past - first);
  gsched_interpreter_store (&result, (GschedAxes){ .past = self->ir->n_axes }, first, past - first, NULL);
}

const GschedCpuTemplate gsched_cpu_map = { .count_units = count_blocks, .run = run_map };

/* Updates may meet at one element, so one thread applies them all, in their order. */
static guint64
count_one (const GschedCpuKernel *self)
{
  return 1;
}

static void
apply_updates (const GschedKernelIr *ir, const GschedInterpreter *result, guint8 *elements)
{
  const GschedDtype *dtype = gsched_vector_last (&ir->arguments)->dtype;
  const guint8 *mask = ir->result.mask != GSCHED_NONE ? result->lanes[ir->result.mask] : NULL;
  const guint64 *addresses = result->lanes[ir->result.address];
  const guint8 *updates = result->lanes[ir->result.value];
  GschedLoadFunc load = gsched_lanes_find_load (dtype);
  GschedStoreFunc store = gsched_lanes_find_store (dtype);
  GschedLanesFunc combine = NULL;

  if (ir->opcode != GSCHED_N_OPCODES)
    combine = gsched_lanes_find_opcode (ir->opcode, ir->combined);

  for (guint i = 0; i < result->n_lanes; i++)
    {
      gconstpointer update = updates + (gsize) i * gsched_lane_size (ir->combined);
      guint8 *element;
      guint64 old, combined;

      if (mask != NULL && !mask[i])
        continue;
      element = elements + addresses[i] * gsched_dtype_size (dtype);
      if (combine != NULL)
        {
          load (&old, element, 1, 1);
          combine (&combined, &old, update, NULL, 1);
          update = &combined;
        }
      store (element, 1, update, 1);
    }
}

static void
run_scatter (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  const GschedKernelIr *ir = self->ir;
  gint64 count = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER);
  g_auto (GschedInterpreter) result = { 0 };

  gsched_interpreter_init (&result, &self->result, arguments, count);
  for (gint64 first = 0; first < count; first += GSCHED_MAX_LANES)
    {
      gsched_interpreter_run (&result, (GschedAxes){ .past = ir->n_axes }, first, MIN (count - first, GSCHED_MAX_LANES),
                              NULL);
      apply_updates (ir, &result, arguments[ir->arguments.len - 1]);
    }
}

const GschedCpuTemplate gsched_cpu_scatter = { .count_units = count_one, .run = run_scatter };
