/* Reductions and scans, in two ways. Along the inner axes, a row of lanes has the terms of one result. Across them, the
 * lanes are neighbouring results, and take one term each at a time, which suits pools and the sums of columns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-templates.h"

/* Fewer lanes do not fill a vector. */
#define MIN_LANES 16
/* Of a result, that are added one after another. */
#define MAX_TERMS_IN_TURN 32
/* A unit along the inner axes has about this many, so that the result's formula gets many lanes too. */
#define TERMS_IN_A_UNIT (16 * (gint64) GSCHED_MAX_LANES)

typedef struct
{
  GschedInterpreter operand;
  GschedInterpreter result;
  guint64 totals[GSCHED_MAX_LANES] __attribute__ ((aligned (GSCHED_VECTOR_BYTES)));
  const GschedCpuKernel *kernel;
  gpointer const *arguments;
  gint64 part;           /* of a scan in parts, and otherwise 0 */
  GschedAxisSpan inner;  /* of that part */
  GschedLaneBlock block; /* of the operand */
  GschedLanesFunc combine;
} Reduction;

typedef void (*BlockFunc) (Reduction *self, const GschedLaneBlock *results);

static gint64
count_parts (const GschedKernelIr *ir)
{
  if (ir->part_length == 0)
    return 1;
  return (gint64) gsched_divide_up (gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER), ir->part_length);
}

static void
run_units (const GschedCpuKernel *kernel, gpointer const *arguments, gint64 first, gint64 past, BlockFunc func)
{
  gint64 n_results = kernel->blocks.n_rows * kernel->blocks.n_columns;
  gint64 n_parts = count_parts (kernel->ir);
  GschedAxisSpan whole = gsched_span_of_role (kernel->ir, GSCHED_AXIS_INNER);
  Reduction self;

  self.kernel = kernel;
  self.arguments = arguments;
  self.inner = whole;
  self.combine = kernel->loops->find_opcode (kernel->ir->opcode, kernel->ir->combined);
  gsched_interpreter_init (&self.operand, &kernel->operands[0], arguments, n_results * self.inner.count);
  if (kernel->ir->template == GSCHED_TEMPLATE_SCAN)
    n_results *= self.inner.count;
  gsched_interpreter_init (&self.result, &kernel->result, arguments, n_results);

  for (gint64 number = first; number < past; number++)
    {
      GschedLaneBlock results = gsched_blocks_get (&kernel->blocks, number / n_parts);

      self.part = number % n_parts;
      if (n_parts > 1)
        self.inner = gsched_span_cut (whole, self.part * kernel->ir->part_length, kernel->ir->part_length);
      func (&self, &results);
    }
  gsched_interpreter_clear (&self.operand);
  gsched_interpreter_clear (&self.result);
}

static void
store_totals (Reduction *self, const GschedLaneBlock *block)
{
  gsched_interpreter_store (&self->result, block,
                            (GschedMatrix){ .data = self->totals, .pitch = block->columns.count });
}

/* A running sum cannot be made in halves, so it is made wider. */
static GschedScalar
get_running_type (const GschedKernelIr *ir)
{
  return ir->combined == GSCHED_SCALAR_F32 ? GSCHED_SCALAR_F64 : ir->combined;
}

/* Sets @running to the totals from which this part of the rows of a scan goes on. */
static void
read_carries (const Reduction *self, const GschedLaneBlock *results, gpointer running)
{
  const GschedCpuKernel *kernel = self->kernel;
  GschedLanesFunc widen = kernel->loops->find_cast (kernel->operands[1].type, get_running_type (kernel->ir));
  gint64 count = results->rows.count * results->columns.count;
  GschedInterpreter carries;

  gsched_interpreter_init (&carries, &kernel->operands[1], self->arguments, count);
  gsched_cursor_seek (&carries.cursor, gsched_axes_of_role (kernel->ir, GSCHED_AXIS_FEATURE), self->part - 1);
  widen (running, gsched_interpreter_run (&carries, results), NULL, NULL, count);
  gsched_interpreter_clear (&carries);
}

/* Along the inner axes. The results are one row, whose columns are the operand's rows. */

static gint64
count_rows_at_a_time (const Reduction *self)
{
  return MAX (GSCHED_MAX_LANES / self->inner.count, 1);
}

static void
fold_span (gpointer data, GschedAxisSpan terms, gpointer totals)
{
  Reduction *self = data;
  const GschedKernelIr *ir = self->kernel->ir;
  GschedFoldFunc fold = self->kernel->loops->find_fold (ir->opcode, ir->combined);

  self->block.columns = terms;
  fold (totals, gsched_interpreter_run (&self->operand, &self->block), self->block.rows.count, terms.count);
}

static void
reduce_along (Reduction *self, const GschedLaneBlock *results)
{
  GschedPairwise pairwise = {
    .combine_span = fold_span,
    .data = self,
    .max_terms = GSCHED_MAX_LANES,
    .combine = self->combine,
  };
  gint64 n_rows = count_rows_at_a_time (self);

  for (gint64 done = 0; done < results->columns.count; done += n_rows)
    {
      self->block.rows = gsched_span_cut (results->columns, done, n_rows);
      pairwise.n_totals = self->block.rows.count;
      gsched_pairwise_run (&pairwise, self->inner,
                           (guint8 *) self->totals + done * gsched_lane_size (self->kernel->ir->combined));
    }
  store_totals (self, results);
}

static void
scan_along (Reduction *self, const GschedLaneBlock *results)
{
  const GschedKernelIr *ir = self->kernel->ir;
  GschedScanFunc scan = self->kernel->loops->find_scan (ir->opcode, ir->combined);
  GschedLaneBlock whole = { .rows = results->columns, .columns = self->inner };
  GschedLaneBlocks parts = gsched_blocks_new (whole, count_rows_at_a_time (self), GSCHED_MAX_LANES);
  guint64 carry = 0; /* a row that has several parts is alone in them */

  if (self->part > 0)
    read_carries (self, results, &carry);

  for (gint64 number = 0; number < parts.count; number++)
    {
      GschedLaneBlock part = gsched_blocks_get (&parts, number);
      const guint8 *lanes = gsched_interpreter_run (&self->operand, &part);
      gint64 row_size = part.columns.count * gsched_lane_size (ir->combined);

      for (gint64 row = 0; row < part.rows.count; row++)
        scan ((guint8 *) self->totals + row * row_size, lanes + row * row_size, part.columns.count, &carry,
              part.columns.first == 0);
      store_totals (self, &part);
    }
}

/* Across the inner axes */

static gconstpointer
run_term (Reduction *self, gint64 position)
{
  gsched_cursor_seek (&self->operand.cursor, self->inner.axes, position);
  return gsched_interpreter_run (&self->operand, &self->block);
}

static void
combine_in_turn (gpointer data, GschedAxisSpan terms, gpointer totals)
{
  Reduction *self = data;
  gint64 count = self->block.rows.count * self->block.columns.count;

  memcpy (totals, run_term (self, terms.first), count * gsched_lane_size (self->kernel->ir->combined));
  for (gint64 i = 1; i < terms.count; i++)
    self->combine (totals, totals, run_term (self, terms.first + i), NULL, count);
}

/* The same for one row of results, which leaves room for several terms in each of the interpreter's blocks. */
static void
combine_rows_in_turn (gpointer data, GschedAxisSpan terms, gpointer totals)
{
  Reduction *self = data;
  GschedLaneBlock block = { .columns = self->block.columns };
  gint64 row_size = block.columns.count * gsched_lane_size (self->kernel->ir->combined);

  gsched_cursor_seek (&self->operand.cursor, self->block.rows.axes, self->block.rows.first);
  for (gint64 done = 0; done < terms.count; done += block.rows.count)
    {
      const guint8 *lanes;

      block.rows = gsched_span_cut (terms, done, GSCHED_MAX_LANES / block.columns.count);
      lanes = gsched_interpreter_run (&self->operand, &block);
      for (gint64 row = 0; row < block.rows.count; row++)
        if (done + row == 0)
          memcpy (totals, lanes, row_size);
        else
          self->combine (totals, totals, lanes + row * row_size, NULL, block.columns.count);
    }
}

static void
reduce_across (Reduction *self, const GschedLaneBlock *results)
{
  GschedPairwise pairwise = {
    .combine_span = results->rows.count == 1 ? combine_rows_in_turn : combine_in_turn,
    .data = self,
    .max_terms = MAX_TERMS_IN_TURN,
    .combine = self->combine,
    .n_totals = results->rows.count * results->columns.count,
  };

  self->block = *results;
  gsched_pairwise_run (&pairwise, self->inner, self->totals);
  store_totals (self, results);
}

static void
scan_across (Reduction *self, const GschedLaneBlock *results)
{
  const GschedCpuLoops *loops = self->kernel->loops;
  GschedScalar type = self->kernel->ir->combined;
  GschedScalar wide = get_running_type (self->kernel->ir);
  GschedLanesFunc widen = loops->find_cast (type, wide);
  GschedLanesFunc combine = loops->find_opcode (self->kernel->ir->opcode, wide);
  GschedLanesFunc narrow = loops->find_cast (wide, type);
  gint64 count = results->rows.count * results->columns.count;
  guint64 running[GSCHED_MAX_LANES];

  if (self->part > 0)
    read_carries (self, results, running);

  self->block = *results;
  for (gint64 position = self->inner.first; position < self->inner.first + self->inner.count; position++)
    {
      widen (position == 0 ? running : self->totals, run_term (self, position), NULL, NULL, count);
      if (position > 0)
        combine (running, running, self->totals, NULL, count);
      narrow (self->totals, running, NULL, NULL, count);
      gsched_cursor_seek (&self->result.cursor, self->inner.axes, position);
      store_totals (self, results);
    }
}

/* Planning */

static void
run_along (const GschedCpuKernel *self, gpointer const *arguments, gint64 first, gint64 past)
{
  run_units (self, arguments, first, past, self->ir->template == GSCHED_TEMPLATE_SCAN ? scan_along : reduce_along);
}

static void
run_across (const GschedCpuKernel *self, gpointer const *arguments, gint64 first, gint64 past)
{
  run_units (self, arguments, first, past, self->ir->template == GSCHED_TEMPLATE_SCAN ? scan_across : reduce_across);
}

static gboolean
suits_along (const GschedCpuKernel *self)
{
  const GschedKernelIr *ir = self->ir;
  GschedAxisSpan outer = gsched_span_of_role (ir, GSCHED_AXIS_OUTER);
  GschedAxisSpan inner = gsched_span_of_role (ir, GSCHED_AXIS_INNER);

  if (outer.count < MIN_LANES)
    return inner.count > 1;
  if (inner.count == 1 || ir->lengths[inner.axes.past - 1] < MIN_LANES / 2)
    return FALSE;
  return gsched_cpu_formula_count_jumps (&self->operands[0], inner.axes) <=
         gsched_cpu_formula_count_jumps (&self->operands[0], outer.axes);
}

/* A global pool has few results, so those are shared out in whole vectors. */
static GschedLaneBlocks
cut_results_across (const GschedCpuKernel *self, GschedAxes outer)
{
  GschedLaneBlocks blocks = gsched_blocks_for_lanes (self->ir, &self->ir->operands[0], outer);
  gint64 n_columns = gsched_share_out (blocks.whole.columns.count, self->n_workers, MIN_LANES);

  if (blocks.whole.rows.count > 1)
    return blocks;
  return gsched_blocks_new (blocks.whole, 1, MIN (n_columns, blocks.n_columns));
}

void
gsched_cpu_plan_reduce (GschedCpuKernel *self)
{
  GschedAxisSpan outer = gsched_span_of_role (self->ir, GSCHED_AXIS_OUTER);

  if (self->ir->template == GSCHED_TEMPLATE_REDUCE && gsched_cpu_plan_depthwise (self))
    return;
  if (self->ir->template == GSCHED_TEMPLATE_REDUCE && gsched_cpu_plan_stencil (self))
    return;

  if (suits_along (self))
    {
      gint64 n_results = TERMS_IN_A_UNIT / gsched_kernel_ir_count (self->ir, GSCHED_AXIS_INNER);

      /* A unit has one carry. */
      if (self->ir->part_length != 0)
        n_results = 1;
      self->blocks = gsched_blocks_new ((GschedLaneBlock){ .rows = GSCHED_ONE_ROW, .columns = outer }, 1,
                                        CLAMP (n_results, 1, GSCHED_MAX_LANES));
      self->run = run_along;
    }
  else
    {
      self->blocks = cut_results_across (self, outer.axes);
      self->run = run_across;
    }
  self->n_units = self->blocks.count * count_parts (self->ir);
}
