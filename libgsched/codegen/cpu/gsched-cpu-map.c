/* Maps, with or without totals, and scatters: one formula for each index.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-epilogue.h"
#include "codegen/cpu/gsched-cpu-templates.h"

/* Rows lie side by side in a block if they are shorter than the first, or if memory has them so and they are no longer
 * than the second. */
#define MIN_ROW_LANES 8
#define MAX_ROW_ACROSS 256
#define MIN_ROWS_ACROSS 16

/* A chain goes through tiles of whole vectors, and a unit is about as quick as a few of the interpreter's blocks. */
#define MIN_CHAIN_COLUMNS 16
#define LANES_IN_A_CHAIN_UNIT 8192

static void
run_map (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_block, gint64 past_block)
{
  GschedInterpreter result;

  gsched_interpreter_init (&result, &self->result, arguments, self->blocks.n_rows * self->blocks.n_columns);
  for (gint64 number = first_block; number < past_block; number++)
    {
      GschedLaneBlock block = gsched_blocks_get (&self->blocks, number);

      gsched_interpreter_store (&result, &block, (GschedMatrix){ 0 });
    }
  gsched_interpreter_clear (&result);
}

static void
run_chain (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_block, gint64 past_block)
{
  GschedEpilogue epilogue;

  gsched_epilogue_init (&epilogue, self->plan, arguments, 0);
  for (gint64 number = first_block; number < past_block; number++)
    {
      GschedLaneBlock block = gsched_blocks_get (&self->blocks, number);

      gsched_epilogue_enter (&epilogue, (GschedAxes){ 0 }, 0, &block);
      gsched_epilogue_store (&epilogue, 0, block.rows.count, gsched_epilogue_find_input (&epilogue));
    }
  gsched_epilogue_clear (&epilogue);
}

/* A scale or a normalisation for each channel takes one pass as a chain. The interpreter takes two for each operand. */
static gboolean
plan_chain (GschedCpuKernel *self)
{
  GschedLaneBlock whole = self->blocks.whole;
  gint64 n_columns = MIN (whole.columns.count, GSCHED_MAX_LANES);
  GschedEpiloguePlan plan;

  if (whole.rows.count < GSCHED_TILE_ROWS || n_columns < MIN_CHAIN_COLUMNS)
    return FALSE;
  gsched_epilogue_plan_init (&plan, &self->result, whole.rows.axes, whole.columns.axes);
  if (!plan.is_chain)
    return FALSE;

  self->blocks =
      gsched_blocks_new (whole, LANES_IN_A_CHAIN_UNIT / GSCHED_TILE_ROWS / n_columns * GSCHED_TILE_ROWS, n_columns);
  self->plan = g_memdup2 (&plan, sizeof plan);
  return TRUE;
}

void
gsched_cpu_plan_map (GschedCpuKernel *self)
{
  self->blocks = gsched_blocks_for_lanes (self->ir, &self->ir->result, (GschedAxes){ .past = self->ir->n_axes });
  self->run = run_map;
  if (plan_chain (self))
    self->run = run_chain;
  self->n_units = self->blocks.count;
}

/* A block has whole rows, so the interpreter finds their totals as it does any other step. */
void
gsched_cpu_plan_rows (GschedCpuKernel *self)
{
  GschedAxisSpan outer = gsched_span_of_role (self->ir, GSCHED_AXIS_OUTER);
  GschedAxisSpan inner = gsched_span_of_role (self->ir, GSCHED_AXIS_INNER);
  gint64 n_rows = MAX (GSCHED_MAX_LANES / inner.count, 1);
  gboolean lie_apart = gsched_cpu_formula_count_jumps (&self->result, inner.axes) >
                       gsched_cpu_formula_count_jumps (&self->result, outer.axes);

  if (outer.count >= MIN_ROWS_ACROSS && (inner.count < MIN_ROW_LANES || (lie_apart && inner.count <= MAX_ROW_ACROSS)))
    self->blocks = gsched_blocks_new ((GschedLaneBlock){ .rows = inner, .columns = outer }, inner.count,
                                      MAX (n_rows & -MIN_ROWS_ACROSS, MIN_ROWS_ACROSS));
  else
    self->blocks = gsched_blocks_new ((GschedLaneBlock){ .rows = outer, .columns = inner }, n_rows, inner.count);
  self->n_units = self->blocks.count;
  self->run = run_map;
}

/* How many updates from @first on are written, and go to consecutive elements. */
static gint64
count_consecutive (const guint64 *addresses, const guint8 *mask, gint64 first, gint64 n_lanes)
{
  gint64 past = first;

  while (past < n_lanes && (mask == NULL || mask[past]) && addresses[past] == addresses[first] + (past - first))
    past++;
  return past - first;
}

static void
apply_updates (const GschedCpuKernel *self, GschedInterpreter *result, const guint8 *updates, gint64 n_lanes)
{
  const GschedKernelIr *ir = self->ir;
  const guint8 *mask = ir->result.mask != GSCHED_NONE ? gsched_interpreter_get (result, ir->result.mask, 1) : NULL;
  const guint64 *addresses = gsched_interpreter_get (result, ir->result.address, 2);
  guint8 *elements = result->arguments[ir->arguments.len - 1];
  GschedLaneRect run = { .n_rows = 1, .stride = 1 };
  GschedLanesFunc combine = NULL;
  guint64 combined[GSCHED_MAX_LANES];

  if (ir->opcode != GSCHED_OPCODE_REPLACE)
    combine = self->loops->find_opcode (ir->opcode, ir->combined);

  for (gint64 lane = 0; lane < n_lanes; lane += MAX (run.n_columns, 1))
    {
      gconstpointer values = updates + lane * gsched_lane_size (ir->combined);
      guint8 *target;

      run.n_columns = count_consecutive (addresses, mask, lane, n_lanes);
      if (run.n_columns == 0)
        continue;
      target = elements + addresses[lane] * self->result.stored_size;
      if (combine != NULL)
        {
          self->result.stored->load (combined, target, &run);
          combine (combined, combined, values, NULL, run.n_columns);
          values = combined;
        }
      self->result.stored->store (target, values, &run);
    }
}

static void
run_scatter (const GschedCpuKernel *self, gpointer const *arguments, gint64 first_unit, gint64 past_unit)
{
  GschedInterpreter result;

  gsched_interpreter_init (&result, &self->result, arguments, self->blocks.n_columns);
  for (gint64 number = 0; number < self->blocks.count; number++)
    {
      GschedLaneBlock block = gsched_blocks_get (&self->blocks, number);

      apply_updates (self, &result, gsched_interpreter_run (&result, &block), block.columns.count);
    }
  gsched_interpreter_clear (&result);
}

/* Updates may meet at one element, so one thread applies them all, in their order. */
void
gsched_cpu_plan_scatter (GschedCpuKernel *self)
{
  GschedLaneBlock whole = { .rows = GSCHED_ONE_ROW, .columns = gsched_span_of_role (self->ir, GSCHED_AXIS_OUTER) };

  self->blocks = gsched_blocks_new (whole, 1, GSCHED_MAX_LANES);
  self->n_units = 1;
  self->run = run_scatter;
}
